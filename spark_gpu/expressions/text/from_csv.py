"""from_csv. The operator in io/csv/from_csv.py parses the text, and this raises any error."""

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.codegen.row import Row, Value, all_of, expression
from spark_gpu.plan.expression import Expression


@expression("CsvToStructs", takes={"struct", "string"})
def from_csv(row: Row, node: Expression) -> Value:
    """The children are the operator's result, which is null if the parser failed, and the text."""
    if len(node.children) == 1:
        raise Unsupported("from_csv is not supported in this place, or with this schema or options")
    parsed, text = map(row.evaluate, node.children)
    row.fail_if(all_of(text.valid, f"!{parsed.valid}"))
    return parsed
