"""to_csv."""

from collections.abc import Mapping
from typing import Any

from spark_gpu.codegen.declarations import ANY, Unsupported
from spark_gpu.codegen.row import Row, Value, all_of, boolean, expression
from spark_gpu.columnar.type_table import is_tabled, nodes_of
from spark_gpu.expressions.nested import values as nested
from spark_gpu.expressions.text.record_text import record_schema, record_value, record_zone
from spark_gpu.expressions.text.writing import prints_shortest_digits
from spark_gpu.plan.expression import Expression
from spark_gpu.plan.types import STRING

# The members of `CsvStyle`, in order.
_TEXTS = "delimiter", "line_separator", "null_value", "empty_value"
_MARKS = "quote", "escape", "escape_of_escape", "comment"
_FLAGS = "quotes_all", "quotes_quotes", "trims_leading", "trims_trailing"


@expression(
    "StructsToCsv", takes={"struct"}, fields=dict.fromkeys(["patterns", "timeZoneId", "style"], ANY)
)
def to_csv(row: Row, node: Expression) -> Value:
    type = node.children[0].type
    if not is_tabled(type, depth=1):
        raise Unsupported(f"to_csv is not supported on {type}")
    row.include("expressions/text/to_csv.h")
    schema, zone = record_schema(row, node, nodes_of(type)), record_zone(row, node)
    style = _style(row, node.fields["style"])
    function = f"to_csv<{prints_shortest_digits(row)}>"
    line = nested.allocating(row, STRING, function, [record_value(row, node), schema, style, zone])
    # Univocity skips an empty line, which a lone null makes.
    return Value(STRING, line.code, row.flag(all_of(line.valid, f"{line.code}.size > 0")))


def _style(row: Row, style: Mapping[str, Any]) -> str:
    marks, delimiter = "".join(style[name] for name in _MARKS), style["delimiter"]
    if not (marks + style["line_separator"]).isascii():
        raise Unsupported("to_csv needs a quote, escape, comment and lineSep that are ASCII")
    # Univocity rewrites a line feed wherever it writes one, and Java turns bad bytes into U+FFFD.
    if "\n" in marks + delimiter or "\ufffd" in delimiter or "\0" in style["line_separator"]:
        raise Unsupported("to_csv is not supported with this separator, quote or escape")
    if style["trims_trailing"] and not style["trims_leading"]:
        # Univocity then garbles a value that is all white space.
        raise Unsupported("to_csv is not supported with only trailing white space ignored")
    members = [
        *(row.text(style[name].encode()) for name in _TEXTS),
        *(str(ord(mark)) for mark in marks),
        *(boolean(style[name]) for name in _FLAGS),
    ]
    return f"CsvStyle{{{', '.join(members)}}}"
