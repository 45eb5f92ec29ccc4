"""The functions, methods and constants of Python that kernels/udf/ has. docs/udfs.md lists them."""

from __future__ import annotations

import math
import re
import string
from typing import NamedTuple

from spark_gpu.udf.constants import PyKind


class Builtin(NamedTuple):
    function: str
    """In C++, after `py_`."""
    parameters: tuple[str, ...]
    """A method's first is its receiver. Only those that end in `=` may be passed by name."""
    required: int


def _table(text: str) -> dict[str, Builtin]:
    """Each entry is `name:function(parameters)`, with a `?` after the optional ones."""
    table = {}
    for name, function, listed in re.findall(r"([\w.]+)(?::(\w+))?\((.*?)\)", text):
        parameters = listed.split()
        required = sum("?" not in each for each in parameters)
        own = function or name.rpartition(".")[2]
        table[name] = Builtin(own, tuple(each.strip("?") for each in parameters), required)
    return table


FUNCTIONS = {
    f"builtins.{name}": builtin
    for name, builtin in _table(
        """
        abs(x) len(x) ord(x) chr(x) divmod(x y) round(number= ndigits=?) bool:to_bool(x)
        str:to_str(x) int:to_int(x base=?) float:to_float(x) list(x?) tuple(x?) set(x?) dict()
        range(x y? z?) enumerate(x start=?) zip(x y) reversed(x) any(x) all(x)
        next:first(x y?)
        """
    ).items()
} | _table(
    """
    math.floor(x) math.ceil(x) math.trunc(x) math.sqrt(x) math.fabs(x) math.isnan(x) math.isinf(x)
    math.isfinite(x) datetime.date(year= month= day=) datetime.timedelta:days(days=)
    """
)
METHODS = _table(
    """
    upper(s) lower(s) casefold:lower(s) title(s) capitalize(s) isdigit(s) isdecimal:isdigit(s)
    isnumeric:isdigit(s) isalpha(s) isalnum(s) isupper(s) islower(s) isascii(s) isspace(s)
    strip(s x?) lstrip(s x?) rstrip(s x?) startswith(s x) endswith(s x) removeprefix(s x)
    removesuffix(s x) find(s x y?) rfind(s x y?) index(s x) count(s x) replace(s x y z?)
    split(s sep=? maxsplit=?) rsplit(s sep=? maxsplit=?) partition(s x) rpartition(s x) join(s x)
    zfill(s x) ljust(s x y?) rjust(s x y?)
    get(d x y?) keys(d) values(d) items(d) group(m x?) groups(m)
    weekday(d) isoweekday(d) isoformat(d)
    append(l x) extend(l x) pop(l x?) sort(l reverse=?) add:add_to_set(s x)
    """
)
MUTATORS = frozenset({"append", "extend", "pop", "sort", "add"})
EXTRACTORS = frozenset({"get", "pop", "first"})
"""These give an item of a container, and all other functions and methods a new value."""
CONSUMERS = frozenset({"list", "tuple", "set", "any", "all", "first", "join"})
"""These take a generator."""
PROPERTIES = {"year": "year", "month": "month", "day": "day", "days": "whole_days"}

# The parameters of `re`'s functions that follow the pattern. A compiled pattern's have no flags.
PATTERN_FUNCTIONS = _table(
    """
    match:search(string=) fullmatch:search(string=) search(string=) findall(string=)
    sub(repl= string= count=?) split:split_at_matches(string= maxsplit=?)
    """
)

OPERATORS = {
    **{"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "//": "floor_divide"},
    **{"%": "remainder", "**": "power", "&": "bit_and", "|": "bit_or", "^": "bit_xor"},
    **{"<<": "shift_left", ">>": "shift_right", "[]": "item", "in": "contains", "is": "is"},
    **{
        "==": "equal",
        "!=": "unequal",
        "<": "less",
        "<=": "at_most",
        ">": "greater",
        ">=": "at_least",
    },
}

CONSTANTS = {
    **{f"math.{name}": getattr(math, name) for name in ("pi", "e", "tau", "inf", "nan")},
    **{f"re.{name}": int(flag) for name, flag in re.RegexFlag.__members__.items()},
    **{
        f"string.{name}": getattr(string, name)
        for name in (
            "ascii_letters",
            "ascii_lowercase",
            "ascii_uppercase",
            "digits",
            "hexdigits",
            "punctuation",
            "whitespace",
        )
    },
}

TYPES = {
    "builtins.bool": [PyKind.BOOL],
    "builtins.int": [PyKind.BOOL, PyKind.INT],
    "builtins.float": [PyKind.FLOAT],
    "builtins.str": [PyKind.STR],
    "builtins.list": [PyKind.LIST],
    "builtins.tuple": [PyKind.TUPLE],
    "builtins.dict": [PyKind.DICT],
    "datetime.date": [PyKind.DATE],
}
"""For `isinstance`."""
