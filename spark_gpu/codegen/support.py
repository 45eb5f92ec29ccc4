"""Decides whether a fragment can run on the device, by writing its code and discarding it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from spark_gpu.codegen.aggregate import Group, aggregate_inputs
from spark_gpu.codegen.aggregate_functions import aggregate
from spark_gpu.codegen.collect import Collect
from spark_gpu.codegen.declarations import Unsupported, display_name, require_stored
from spark_gpu.codegen.fold import BEGIN, END, Fold, folded
from spark_gpu.codegen.fold_functions import needs_folding
from spark_gpu.codegen.generate import Generation
from spark_gpu.codegen.pipeline import Pipeline, Sink
from spark_gpu.codegen.row import expression
from spark_gpu.codegen.window_functions import measures_of
from spark_gpu.plan.expression import Expression
from spark_gpu.plan.operators import (
    Aggregate,
    Expand,
    Filter,
    Fragment,
    Generate,
    Join,
    Operator,
    Project,
    Sort,
    Window,
)

MAX_DEPTH = 100
MAX_NODES = 3000
MAX_AGGREGATES = 200

_LEGACY = "spark.sql.legacy."
# These act while Spark parses, analyses, reads or writes, so the plan already shows their effect.
_RESOLVED_BY_SPARK = (
    "allowNonEmptyLocationInCTAS",
    "avro.",
    "bucketedTableScan.",
    "charVarcharAsString",
    "createHiveTableByDefault",
    "ctePrecedencePolicy",
    "keepCommandOutputSchema",
    "parquet.",
    "setCommandRejectsSparkCoreConfs",
)


def reason_against(fragment: Fragment) -> str | None:
    """Why the fragment must stay on Spark, or None if it need not."""
    try:
        _check_settings(fragment.settings)
        for operator in _operators(fragment.root):
            _check_operator(operator, fragment.settings)
        if fragment.partitioning:
            _check_expressions(fragment.partitioning.computed(), [fragment.root], fragment.settings)
    except Unsupported as reason:
        return str(reason)
    return None


def may_fail(node: Expression, child: Operator, settings: Mapping[str, str]) -> bool:
    """Raises `Unsupported` if the device cannot tell."""
    _check_size([node])
    return bool(Pipeline(child.output, (), Collect((node,))).generate(settings).failures)


def _operators(operator: Operator) -> Iterator[Operator]:
    yield operator
    for value in vars(operator).values():
        if isinstance(value, Operator):
            yield from _operators(value)


def _check_settings(settings: Mapping[str, str]) -> None:
    honoured = expression.settings() | aggregate.settings() | folded.settings()
    for key, value in settings.items():
        if not key.startswith(_LEGACY) or key.removeprefix(_LEGACY).startswith(_RESOLVED_BY_SPARK):
            continue
        if key not in honoured:
            raise Unsupported(f"the setting {key}={value} is not supported")


def _check_operator(operator: Operator, settings: Mapping[str, str]) -> None:
    for attribute in operator.output:
        require_stored(attribute.type)
    match operator:
        case Filter():
            _check_expressions([operator.condition], [operator.child], settings)
        case Project():
            _check_expressions(operator.expressions, [operator.child], settings)
        case Sort():
            keys = [key.expression for key in operator.keys]
            _check_expressions(keys, [operator.child], settings)
        case Expand():
            nodes = [node for projection in operator.projections for node in projection]
            _check_expressions(nodes, [operator.child], settings)
        case Window():
            _check_window(operator, settings)
        case Generate():
            _check_expressions(operator.generator.children, [operator.child], settings)
            _check_size(Generation.of(operator).after.expressions)
        case Join():
            if operator.null_aware and operator.build != "right":
                raise Unsupported("a null-aware join must build its right side")
            condition = [operator.condition] if operator.condition else []
            nodes = [*operator.left_keys, *operator.right_keys, *condition]
            _check_expressions(nodes, [operator.left, operator.right], settings)
        case Aggregate():
            _check_aggregate(operator, settings)


def _check_aggregate(operator: Aggregate, settings: Mapping[str, str]) -> None:
    if len(operator.calls) > MAX_AGGREGATES:
        raise Unsupported(f"more than {MAX_AGGREGATES} aggregates are not supported")
    inputs = aggregate_inputs(operator)
    _check_size(inputs)
    if not needs_folding(operator):
        _generate(Group(operator, (), inputs), [operator.child], settings)
        return
    _check_size(node for call in operator.calls for node in call.update_expressions)
    _check_expressions(operator.keys, [operator.child], settings)
    for sink in Fold.of_rows(operator), Fold.of_results(operator):
        Pipeline((BEGIN, END), (), sink).generate(settings)


def _check_window(window: Window, settings: Mapping[str, str]) -> None:
    inputs = measures_of(window).inputs
    _check_size(inputs)
    # Spark computes an argument only for the rows that some frame needs.
    if failures := Pipeline(window.child.output, (), Collect(inputs)).generate(settings).failures:
        raise Unsupported(f"{display_name(failures[0])} is not supported as a window's argument")


def _check_expressions(
    nodes: Iterable[Expression], children: list[Operator], settings: Mapping[str, str]
) -> None:
    sink = Collect(tuple(nodes))
    _check_size(sink.expressions)
    _generate(sink, children, settings)


def _generate(sink: Sink, children: list[Operator], settings: Mapping[str, str]) -> None:
    inputs = tuple(attribute for child in children for attribute in child.output)
    Pipeline(inputs, (), sink).generate(settings)


def _check_size(nodes: Iterable[Expression]) -> None:
    """Past these limits, compiling would take longer than Spark takes to run most queries."""
    level, depth, size = list(nodes), 0, 0
    while level:
        depth, size = depth + 1, size + len(level)
        level = [child for node in level for child in node.children]
    if depth > MAX_DEPTH:
        raise Unsupported(f"expressions nested more than {MAX_DEPTH} deep are not supported")
    if size > MAX_NODES:
        raise Unsupported(f"operators of more than {MAX_NODES} expressions are not supported")
