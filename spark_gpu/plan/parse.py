"""Builds a fragment from the bridge's JSON, led by the type annotations of the plan classes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from spark_gpu.plan import operators
from spark_gpu.plan.expression import Attribute, Expression
from spark_gpu.plan.operators import Fragment, Operator

_field_types = cache(get_type_hints)


def parse_fragment(json: Mapping[str, Any]) -> Fragment:
    fragment: Fragment = _parse(Fragment, json)
    return fragment


def _parse(kind: Any, json: Any) -> Any:
    if json is None:
        return None
    if get_origin(kind) is UnionType:
        return _parse(get_args(kind)[0], json)
    if get_origin(kind) is tuple:
        return tuple(_parse(get_args(kind)[0], item) for item in json)
    if kind in (Expression, Attribute):
        return kind.parse(json)
    if kind is Operator:
        kind = getattr(operators, json["op"])
    if isinstance(kind, type) and is_dataclass(kind):
        types = _field_types(kind)
        return kind(**{key: _parse(types[key], json[key]) for key in json if key != "op"})
    return json
