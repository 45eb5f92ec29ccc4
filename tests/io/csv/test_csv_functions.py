"""to_csv and from_csv on every device. integration/ compares both with Spark."""

from spark_gpu.plan.types import DOUBLE, STRING
from tests.support.nested import encode, struct_of
from tests.support.plans import call, run, select, source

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
    rows = source([type])
    fields = {"patterns": ["yyyy"] * 3, "timeZoneId": "UTC", "style": STYLE}
    written = select(rows, call("StructsToCsv", STRING, *rows.output, **fields))
    values = [(encode(type, list(each)),) for each in lines] * 100
    assert (
        run(device, written, {rows: values}, jvm={"java": 17})
        == [(x,) for x in lines.values()] * 100
    )
