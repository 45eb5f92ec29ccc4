"""Reads the formats of f-strings, `str.format` and `%`, for kernels/udf/formatting.h."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from string import Formatter

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.udf.constants import Constants

_SPEC = re.compile(
    r"(?:([ -~])?([<>^]))?(\+?)(0?)([1-9]\d{0,2})?(,?)(?:\.(\d))?([dfs%]?)", re.ASCII
)
_CONVERSION = re.compile(r"([^%]+)|%(%|s|(?:0[1-9]\d?)?d|\.\df)?", re.ASCII)


def formatted(constants: Constants, value: str, spec: str) -> str:
    if not spec:
        return f"py_to_str(py, {value})"
    found = _SPEC.fullmatch(spec)
    fill, align, plus, zero, width, commas, places, type = found.groups("") if found else [""] * 8
    if not found or (zero and (align or commas)) or (places and type not in ("f", "%")):
        raise Unsupported(f"the format {spec}")
    parts = (
        ord(align or "\0"),
        len(plus),
        len(zero),
        len(commas),
        width or 0,
        places or 6,
        ord(type or "\0"),
    )
    filler = constants.code_of(fill) if fill else "Py{}"
    return f"py_format(py, {value}, {filler}, {{{', '.join(map(str, parts))}}})"


def concatenated(parts: Sequence[str]) -> str:
    return f"py_concatenate({', '.join(['py', *parts])})"


def with_fields(
    constants: Constants, template: str, values: Sequence[str], named: Mapping[str, str]
) -> str:
    """`str.format`."""
    try:
        fields = list(Formatter().parse(template))
    except ValueError as error:
        raise Unsupported(f"a format with {error}") from None
    is_automatic = any(name == "" for _, name, _, _ in fields)
    unused, parts = list(values), []
    by_name = {**named, **{str(at): value for at, value in enumerate(values) if not is_automatic}}
    for text, name, spec, conversion in fields:
        parts.append(constants.code_of(text))
        if name is not None:
            value = unused.pop(0) if name == "" and unused else by_name.get(name)
            if value is None or conversion:
                raise Unsupported(f"the format {template}")
            parts.append(formatted(constants, value, spec or ""))
    return concatenated(parts)


def with_percent(constants: Constants, template: str, values: str) -> str:
    """`template % values`, where `values` is a variable."""
    pieces = _CONVERSION.findall(template)
    count, parts, done = sum(kind not in ("", "%") for _, kind in pieces), [], 0
    for text, kind in pieces:
        if text or kind == "%":
            parts.append(constants.code_of(text or kind))
        elif kind and count:
            value, done = f"py_percent_operand(py, {values}, {done}, {count})", done + 1
            parts.append(formatted(constants, value, kind.removesuffix("s")))
    if not count or ("", "") in pieces:
        raise Unsupported(f"the format {template}")
    return concatenated(parts)
