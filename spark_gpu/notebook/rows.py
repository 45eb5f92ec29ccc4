"""Whether two results hold the same rows, in any order."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

# In Spark itself, a floating-point sum changes with the order of its terms.
_TOLERANCE = 1e-9

_Split = tuple[str, tuple[float, ...]]
"""A row without its finite floats, as text, and then those floats."""


def judge(expected: Sequence[object], actual: Sequence[object]) -> tuple[bool, str]:
    """Whether Spark's rows and the plugin's are equal, and a sentence that says so."""
    count = f"{len(expected):,} row{'s' * (len(expected) != 1)}"
    if len(expected) != len(actual):
        return False, f"DIFFERENT: Spark gives {count}, and spark-gpu {len(actual):,}."
    missing, extra = _unmatched(expected, actual), _unmatched(actual, expected)
    for (wanted, row), (got, other) in zip(missing, extra, strict=True):
        if not _close(wanted, got):
            return False, f"DIFFERENT: only Spark gives {row}, and only spark-gpu {other}."
    but = ", but for the last digits of floating-point values" if missing else ""
    return True, f"Equal: {count}{but}."


def _unmatched(rows: Sequence[object], others: Sequence[object]) -> list[tuple[_Split, object]]:
    """The rows without an exact twin among the others, sorted so that near twins line up."""
    twins = Counter(map(_split, others))
    left = []
    for row in rows:
        twins[split := _split(row)] -= 1
        if twins[split] < 0:
            left.append((split, row))
    # Rounded first, or noise in one float would decide before a real difference in the next.
    return sorted(left, key=lambda pair: (pair[0][0], [float(f"{x:.6g}") for x in pair[0][1]]))


def _split(row: object) -> _Split:
    floats: list[float] = []

    def shape(value: object) -> object:
        if isinstance(value, float) and math.isfinite(value):
            floats.append(value)
            return math.copysign(1, value)  # -0.0 is not 0.0
        if isinstance(value, dict):
            return [(key, shape(value[key])) for key in sorted(value, key=repr)]
        return [shape(item) for item in value] if isinstance(value, list | tuple) else value

    return repr(shape(row)), tuple(floats)


def _close(a: _Split, b: _Split) -> bool:
    return a[0] == b[0] and all(
        math.isclose(x, y, rel_tol=_TOLERANCE) for x, y in zip(a[1], b[1], strict=True)
    )
