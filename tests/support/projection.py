"""Runs many expressions in one kernel, and compares each with a Python function."""

from spark_gpu.plan.types import DataType
from tests.support.plans import run, select, source
from tests.support.tables import exact, random_value

BYTE, SHORT, FLOAT, BINARY, DATE, TIMESTAMP, TIMESTAMP_NTZ = map(
    DataType, ["byte", "short", "float", "binary", "date", "timestamp", "timestamp_ntz"]
)


class Projection:
    """Give it columns and expectations, then `check`. The columns hold `rows` values each."""

    def __init__(self, random, rows=400):
        self.random = random
        self.rows = rows
        self._columns = {}
        self._expectations = []

    def column(self, type, make=None):
        """`make(random)` gives a stored value. One in ten is null instead."""
        make = make or (lambda random: varied_value(random, type))
        (attribute,) = source([type]).output
        nulls = [self.random.random() < 0.1 for _ in range(self.rows)]
        self._columns[attribute] = [None if null else make(self.random) for null in nulls]
        return attribute

    def expect(self, expression, function, strict=True):
        """`function` takes the expression's columns in order of first use; nulls unless strict."""
        self._expectations.append((expression, function, strict))

    def check(self, device, **options):
        table = source([])
        table = type(table)(output=tuple(self._columns), slot=table.slot, format=table.format)
        plan = select(table, *(expression for expression, _, _ in self._expectations))
        rows = list(zip(*self._columns.values(), strict=True))
        results = run(device, plan, {table: rows}, **options)
        by_id = {attribute.id: values for attribute, values in self._columns.items()}
        columns = zip(*results, strict=True)
        for (expression, function, strict), column in zip(self._expectations, columns, strict=True):
            used = dict.fromkeys(node.column_id for node in expression.references())
            for actual, *inputs in zip(column, *(by_id[each] for each in used), strict=True):
                expected = None if strict and None in inputs else function(*inputs)
                both_nan = expected != expected and actual != actual
                assert both_nan or exact([[actual]]) == exact([[expected]]), (
                    f"{_describe(expression)} of {inputs} is {actual!r}, not {expected!r}"
                )


def varied_value(random, type):
    """Like `random_value`, but numbers of every size, and many that round to a tie."""
    extreme = random_value(random, type)
    if type.is_view or not isinstance(extreme, int) or isinstance(extreme, bool):
        return extreme
    digits = random.randint(1, type.precision or len(str(256**type.width)) - 2)
    bits = random.randrange((10**digits).bit_length())
    choices = [random.randrange(10**digits), 5 * 10 ** (digits - 1), 10**digits - 1, 2**bits - 1]
    return random.choice([extreme, *(random.choice([1, -1]) * each for each in choices)])


def wrapped(number, type):
    half = 2 ** (8 * type.width - 1)
    return (number + half) % (2 * half) - half


def fitted(number, type):
    """The stored value, or None if the type cannot hold it."""
    fits = abs(number) < 10**type.precision if type.precision else number == wrapped(number, type)
    return number if fits else None


def _describe(node):
    children = ", ".join(map(_describe, node.children))
    return f"{node.name}({children}): {node.type}" if children else str(node.type)
