"""from_json and to_json on every device. integration/ compares both with Spark."""

from spark_gpu.plan.operators import FromJson
from spark_gpu.plan.types import DOUBLE, STRING, DataType, array_of, decimal, map_of
from tests.support.lines import OPTIONS
from tests.support.nested import struct_of
from tests.support.plans import attribute, call, run, select, source


def test_documents_are_parsed_and_written_back(device):
    times = DataType("date"), DataType("timestamp")
    type = struct_of(map_of(STRING, array_of(DOUBLE)), STRING, decimal(30, 2), *times)
    documents = [
        r'{"0":{"k":[1.5,null],"e":[]},"1":"é\"\n","2":-0.25,"3":"2024-02-29"}'.encode(),
        b'{"1":"%s","4":"1969-12-31T23:59:59.500Z"}' % (b"\\t" * 300),
        b"{}",
        None,
    ]
    rows, texts, value = [(each,) for each in documents] * 100, source([STRING]), attribute(type)
    [text] = texts.output
    parsed = FromJson(
        output=(text, value), child=texts, text=text.reference(), parser_slot=1, options=OPTIONS
    )
    patterns = ["yyyy-MM-dd", "yyyy-MM-dd'T'HH:mm:ss[.SSS][XXXXX]", "yyyy"]
    fields = {"patterns": patterns, "timeZoneId": "UTC", "ignoreNullFields": True}
    written = select(parsed, call("StructsToJson", STRING, value, **fields))
    assert run(device, written, {texts: rows}, jvm={"java": 17}) == rows


def test_paths_with_wildcards(device):
    document = b'{"a": [{"b": [1, [2]]}, {"c": 0}, {"b": "%s"}]}' % (long := b"x" * 900)
    answers = {
        b"$.a[*].b": b'[[1,[2]],"%s"]' % long,
        b"$.a[*].c": b"0",
        b"$.a[0].b[*][*]": b"[1,2]",
        b"$.a[*].d": None,
        b"$.a.*": None,
    }
    rows = source([STRING, STRING])
    found = select(rows, call("GetJsonObject", STRING, *rows.output))
    inputs = {rows: [(document, path) for path in answers] * 40}
    assert run(device, found, inputs, jvm={"java": 17}) == [(x,) for x in answers.values()] * 40
