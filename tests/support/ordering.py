"""Spark's order of rows, in plain Python."""

from functools import cmp_to_key


def compare_rows(left, right, keys):
    for key in keys:
        a, b = left[key.position], right[key.position]
        if a is None or b is None:
            order = ((a is not None) - (b is not None)) * (1 if key.nulls_first else -1)
        else:
            # NaN is the largest number, and equals itself.
            order = (a != a) - (b != b) or (a > b) - (a < b)
            order *= 1 if key.ascending else -1
        if order:
            return order
    return 0


def sorted_rows(rows, keys):
    return sorted(rows, key=cmp_to_key(lambda left, right: compare_rows(left, right, keys)))
