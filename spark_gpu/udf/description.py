"""What describe.py says of a UDF: how to get it, and its parts."""

from __future__ import annotations

import datetime
import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from spark_gpu.codegen.declarations import Unsupported

_SECONDS = 30
_OLDEST, _NEWEST = [3, 9], [3, 14]


def describe(pickled: bytes, python: str, version: str, environment: Mapping[str, str]) -> str:
    """JSON for `Description`. `python` is the executors' program, which the driver may lack."""
    if version == "{}.{}".format(*sys.version_info):
        python = python if os.access(python, os.X_OK) else sys.executable
    command = python, Path(__file__).with_name("describe.py")
    try:
        ended = subprocess.run(
            command,
            input=pickled,
            capture_output=True,
            env={**os.environ, **environment},
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return json.dumps({"error": str(error)})
    if ended.returncode:
        return json.dumps({"error": ended.stderr.decode(errors="replace").strip().split("\n")[-1]})
    if "{}.{}".format(*json.loads(ended.stdout)["python"]) != version:
        return json.dumps({"error": f"{python} is not Python {version}"})
    return ended.stdout.decode()


@dataclass(frozen=True)
class Name:
    """A module, or something in one, such as `math.sqrt`."""

    text: str


@dataclass(frozen=True)
class Pattern:
    """A compiled regular expression."""

    text: str
    flags: int


@dataclass(frozen=True)
class FunctionId:
    number: int


@dataclass(frozen=True)
class CodeId:
    number: int


class KeyOrder(list[Any]):
    """A set's items, in the order in which PySpark's Python gives them."""

    def __repr__(self) -> str:
        return f"set({super().__repr__()})"


class Instruction(NamedTuple):
    offset: int
    name: str
    operand: Any
    line: int


@dataclass(frozen=True, eq=False)
class Code:
    name: str
    parameters: Sequence[str]
    has_rest: bool
    """Whether the last parameter is a `*rest`."""
    is_unusual: bool
    """Whether it is `async`, or has parameters that only a name, or only a position, can pass."""
    free: Sequence[str]
    """The variables that it takes from the functions around it."""
    is_generator: bool
    instructions: Sequence[Instruction]


class Function(NamedTuple):
    code: Code
    globals: Mapping[str, Any]
    captured: Mapping[str, Any]
    defaults: Mapping[str, Any]


class Description:
    def __init__(self, text: str) -> None:
        parts = json.loads(text)
        if "error" in parts:
            raise Unsupported(f"the function cannot be read: {parts['error']}")
        if not _OLDEST <= parts["python"] <= _NEWEST:
            raise Unsupported(
                "the bytecode of Python {}.{} is not supported".format(*parts["python"])
            )
        self.minor: int = parts["python"][1]
        self.root = _value(parts["root"])
        self.codes = [
            Code(**code | {"instructions": list(map(_instruction, code["instructions"]))})
            for code in parts["codes"]
        ]
        self.functions = [
            Function(
                self.codes[each["code"]], *(_values(each[part]) for part in Function._fields[1:])
            )
            for each in parts["functions"]
        ]


def _instruction(parts: list[Any]) -> Instruction:
    offset, name, operand, line = parts
    return Instruction(offset, name, _value(operand), line)


def _values(by_name: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _value(value) for name, value in by_name.items()}


_COLLECTIONS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "list": list,
    "set": KeyOrder,
    "frozenset": KeyOrder,
    "dict": dict,
    "slice": lambda parts: slice(*parts),
}
_OTHERS: dict[str, Callable[[Any], Any]] = {
    "float": float.fromhex,
    "date": datetime.date.fromordinal,
    "timedelta": datetime.timedelta,
    "pattern": lambda parts: Pattern(*parts),
    "name": Name,
    "function": FunctionId,
    "code": CodeId,
}


def _value(described: Any) -> Any:
    if not isinstance(described, list):
        return described
    tag, content = described
    if tag in _OTHERS:
        return _OTHERS[tag](content)
    try:
        return _COLLECTIONS[tag](map(_value, content))
    except TypeError:
        return Name("a dict whose keys are sets")
