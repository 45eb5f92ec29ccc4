"""Compares an engine's rows with Spark's."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

Row: TypeAlias = tuple[Any, ...]
Rows: TypeAlias = Sequence[Row]

DIGITS = 10
"""To which sums of floats must agree."""


def are_equal(expected: Rows, actual: Rows, any_number_type: bool = False) -> bool:
    """`any_number_type` is for other engines, which round a quotient elsewhere, or not at all."""
    same = _same_number if any_number_type else _same
    return len(expected) == len(actual) and all(
        len(one) == len(other) and all(map(same, one, other))
        for one, other in zip(expected, actual, strict=True)
    )


def _same(expected: Any, actual: Any) -> bool:
    if isinstance(expected, float) and isinstance(actual, float) and expected != actual:
        both_nan = math.isnan(expected) and math.isnan(actual)
        return both_nan or math.isclose(expected, actual, rel_tol=10**-DIGITS)
    return repr(expected) == repr(actual)


def _same_number(expected: Any, actual: Any) -> bool:
    pair = expected, actual
    if not all(isinstance(value, int | float | Decimal) for value in pair):
        return _same(*pair)
    places = [int(value.as_tuple().exponent) for value in pair if isinstance(value, Decimal)]
    last_place = max((10.0**place for place in places if place < 0), default=0)
    return _same(*pair) or math.isclose(*pair, rel_tol=10**-DIGITS, abs_tol=1.5 * last_place)


def tied_groups(run: Callable[[str], Rows], query: str, columns: int) -> Iterator[Counter[Row]]:
    """The rows without the LIMIT, in groups that the query's order does not tell apart.

    The ties are broken once upwards and once downwards. A group ends where both ways have
    given the same rows.
    """
    unlimited = re.sub(r"\blimit\s+\d+$", "", query, flags=re.IGNORECASE)
    # Only the outermost clause starts a line.
    joint = "," if re.search(r"^order by", unlimited, re.IGNORECASE | re.MULTILINE) else "ORDER BY"

    def broken(direction: str) -> Iterator[Row]:
        keys = ", ".join(f"{column + 1} {direction}" for column in range(columns))
        return map(_rounded, run(f"{unlimited} {joint} {keys}"))

    upwards: Counter[Row] = Counter()
    downwards: Counter[Row] = Counter()
    for one, other in zip(broken("ASC"), broken("DESC"), strict=True):
        upwards[one] += 1
        downwards[other] += 1
        if upwards == downwards:
            yield upwards
            upwards, downwards = Counter(), Counter()


def follows(groups: Iterable[Counter[Row]], rows: Rows) -> bool:
    """Whether the rows are the first groups, each in any order, and then part of the next."""
    start = 0
    for group in groups:
        if start >= len(rows):
            break
        if not Counter(map(_rounded, rows[start : start + group.total()])) <= group:
            return False
        start += group.total()
    return start >= len(rows)


def _rounded(row: Row) -> Row:
    return tuple(f"{value:.{DIGITS}g}" if isinstance(value, float) else value for value in row)
