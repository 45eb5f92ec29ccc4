"""to_csv and from_csv on every device. integration/ compares both with Spark."""

from spark_gpu.plan.operators import FromCsv
from spark_gpu.plan.types import DOUBLE, STRING
from tests.support.lines import OPTIONS
from tests.support.nested import encode, struct_of
from tests.support.plans import attribute, call, run, select, source

STYLE = {
    "delimiter": ",",
    "line_separator": "\n",
    "null_value": "",
    "empty_value": '""',
    "quote": '"',
    "escape": "\\",
    "escape_of_escape": "\\",
    "comment": "#",
    "quotes_all": False,
    "quotes_quotes": True,
    "trims_leading": True,
    "trims_trailing": True,
}


def test_to_csv(device):
    type = struct_of(STRING, DOUBLE)
    lines = {
        (b" a,b ", 1.5): b'"a,b",1.5',
        (b"", None): b'"",',
        (b'"' * 99, 0.0): b'"%s",0.0' % (b'\\"' * 99),
    }
    rows = source(type.parts)
    # The children are names and values in turns, and the names are in the type already.
    parts = (each for column in rows.output for each in (column, column))
    fields = {"patterns": ["yyyy"] * 3, "timeZoneId": "UTC", "style": STYLE}
    written = select(
        rows, call("StructsToCsv", STRING, call("CreateNamedStruct", type, *parts), **fields)
    )
    values = list(lines) * 100
    assert (
        run(device, written, {rows: values}, jvm={"java": 17})
        == [(x,) for x in lines.values()] * 100
    )


def test_from_csv(device):
    type, long = struct_of(STRING, DOUBLE, STRING), b"x" * 600
    values = {rb'"a\"b",1.5,': [b'a"b', 1.5, None], b",N/A,%s" % long: [None, None, long]}
    texts = source([STRING])
    [text] = texts.output
    options = OPTIONS | {"fields": [0, 1, 2], "required_fields": 3, "is_permissive": True}
    parsed = FromCsv(
        output=(text, attribute(type)),
        child=texts,
        text=text.reference(),
        parser_slot=1,
        options=options,
    )
    rows = [*((line, encode(type, value)) for line, value in values.items()), (None, None)] * 100
    assert run(device, parsed, {texts: [row[:1] for row in rows]}) == rows
