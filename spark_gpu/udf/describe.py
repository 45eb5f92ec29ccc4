"""Reads a pickled UDF from standard input, and prints its bytecode and constants as JSON.

Only the Python that pickled a function can read its bytecode, so this runs as a script in PySpark's
Python, which may be as old as 3.9 and need not have this package. It calls no function of the
user's, but imports the module of one that is pickled by name, as each executor does.
"""

from __future__ import annotations

import ast
import datetime
import dis
import importlib
import inspect
import io
import json
import os
import pickle
import re
import sys
import types
from typing import Any, NamedTuple

_LIBRARY = ("builtins", "datetime", "math", "re", "string")
_MOST_ITEMS = 2000


class Foreign:
    """Stands for a class or function that the pickle names, and for whatever it would make."""

    module = name = ""

    def __init__(self, *arguments: object, **keywords: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...

    def __setitem__(self, key: object, value: object) -> None: ...

    def append(self, item: object) -> None: ...


class Module(NamedTuple):
    name: str


def _set_state(function: Any, state: tuple[Any, dict[str, Any]]) -> None:
    slots = state[1]
    function.__globals__.update(slots["__globals__"])
    function.__defaults__, function.__kwdefaults__ = slots["__defaults__"], slots["__kwdefaults__"]
    for cell, filled in zip(function.__closure__ or (), slots["__closure__"] or ()):  # noqa: B905
        cell.cell_contents = filled.cell_contents


# What cloudpickle's own helpers do. Importing those would import all of PySpark, which is slow.
_CLOUDPICKLE = {
    "_builtin_type": lambda name: getattr(types, name),
    "_make_function": types.FunctionType,
    "_function_setstate": _set_state,
    "_make_cell": types.CellType,
    "_make_empty_cell": types.CellType,
    "subimport": Module,
}
_REBUILT = {
    ("re", "_compile"): re.compile,
    ("re", "RegexFlag"): int,
    ("datetime", "date"): datetime.date,
    ("datetime", "timedelta"): datetime.timedelta,
    ("builtins", "slice"): slice,
}


class Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if "cloudpickle" in module and name in _CLOUDPICKLE:
            return _CLOUDPICKLE[name]
        return _REBUILT.get((module, name)) or type(
            name, (Foreign,), {"module": module, "name": name}
        )


class Describer:
    def __init__(self) -> None:
        self.functions: list[Any] = []
        self.codes: list[Any] = []
        self._seen: list[object] = []

    def value(self, value: Any) -> Any:
        """JSON's own for None, a boolean, an integer or a string, and otherwise [tag, content]."""
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return ["float", value.hex()]
        if kind in (tuple, list, set, frozenset, dict) and len(value) <= _MOST_ITEMS:
            items = value.items() if kind is dict else value
            return [kind.__name__, [self.value(item) for item in items]]
        if kind is slice:
            return ["slice", [self.value(each) for each in (value.start, value.stop, value.step)]]
        if kind is datetime.date:
            return ["date", value.toordinal()]
        if kind is datetime.timedelta and value == datetime.timedelta(value.days):
            return ["timedelta", value.days]
        if kind is re.Pattern and isinstance(value.pattern, str):
            return ["pattern", [value.pattern, value.flags]]
        if kind is types.CodeType:
            return ["code", self._code(value)]
        return self._named(value)

    def _named(self, value: Any) -> Any:
        if isinstance(value, (Module, types.ModuleType)):
            return ["name", value.name if isinstance(value, Module) else value.__name__]
        if not isinstance(value, (type, types.FunctionType, types.BuiltinFunctionType)):
            kind = type(value)
            return ["name", f"an object of the class {getattr(kind, 'name', kind.__name__)}"]
        module, name, is_foreign = value.__module__, value.__name__, False
        if isinstance(value, type) and issubclass(value, Foreign):
            module, is_foreign = value.module, True
        if module not in _LIBRARY and _is_users(module):
            value = getattr(importlib.import_module(module), name, None) if is_foreign else value
            if isinstance(value, types.FunctionType):
                return ["function", self._function(value)]
        return ["name", f"{module}.{name}"]

    def _function(self, function: types.FunctionType) -> int:
        if function in self._seen:
            return self._seen.index(function)
        number = len(self._seen)
        self._seen.append(function)
        self.functions.append(None)
        code, scope = function.__code__, function.__globals__
        used = {name: scope[name] for name in _globals_of(code) if name in scope}
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        captured = {name: cells[at] for at, name in enumerate(code.co_freevars)}
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
        defaults = {
            each.name: each.default for each in parameters if each.default is not each.empty
        }
        if getattr(sys.modules.get(scope.get("__name__", "")), "__dict__", None) is scope:
            literals = _literals_of(scope["__name__"])
            used = {name: _if_fixed(name, value, literals) for name, value in used.items()}
            captured = {name: _if_fixed(name, value, {}) for name, value in captured.items()}
            defaults = {
                name: _if_fixed(name, value, {name: None}) for name, value in defaults.items()
            }
        parts = {"globals": used, "captured": captured, "defaults": defaults}
        self.functions[number] = {
            part: {name: self.value(value) for name, value in values.items()}
            for part, values in parts.items()
        } | {"code": self._code(code)}
        return number

    def _code(self, code: types.CodeType) -> int:
        lines, line, instructions = dict(dis.findlinestarts(code)), code.co_firstlineno, []
        for each in dis.get_instructions(code):
            line, operand = lines.get(each.offset) or line, each.argval
            if each.opname in ("BINARY_OP", "CALL_INTRINSIC_1", "LOAD_COMMON_CONSTANT"):
                operand = each.argrepr
            elif each.opname == "KW_NAMES":
                operand = code.co_consts[each.arg or 0]
            elif each.opname in ("FORMAT_VALUE", "CONVERT_VALUE", "MAKE_FUNCTION"):
                operand = each.arg
            instructions.append([each.offset, each.opname, self.value(operand), line])
        has_rest = bool(code.co_flags & inspect.CO_VARARGS)
        rare = inspect.CO_VARKEYWORDS | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
        is_unusual = code.co_flags & rare or code.co_kwonlyargcount or code.co_posonlyargcount
        self.codes.append(
            {
                "name": code.co_name,
                "parameters": code.co_varnames[: code.co_argcount + has_rest],
                "has_rest": has_rest,
                "is_unusual": bool(is_unusual),
                "free": code.co_freevars,
                "is_generator": bool(code.co_flags & inspect.CO_GENERATOR),
                "instructions": instructions,
            }
        )
        return len(self.codes) - 1


def _is_users(module: str | None) -> bool:
    """Importing a large library only to refuse its function would be slow."""
    large = "numpy", "pandas", "pyarrow", "pyspark", "scipy", "sklearn", "torch"
    return (module or "").split(".")[0] not in (*getattr(sys, "stdlib_module_names", ()), *large)


def _globals_of(code: types.CodeType) -> list[str]:
    names = [each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"]
    inner = [each for each in code.co_consts if isinstance(each, types.CodeType)]
    return names + [name for each in inner for name in _globals_of(each)]


def _literals_of(module: str) -> dict[str, object]:
    """The values of the names that a module binds just once, to a literal or a literal pattern."""
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    bound = [
        n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    ]
    literals = {}
    for statement in tree.body:
        if isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value:
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            value = statement.value
            is_pattern = isinstance(value, ast.Call) and ast.unparse(value.func) == "re.compile"
            try:
                literal = ast.literal_eval(value.args[0] if is_pattern else value)  # type: ignore[attr-defined]
            except (ValueError, IndexError):
                continue
            if isinstance(target, ast.Name) and bound.count(target.id) == 1:
                literals[target.id] = literal
    unsafe = {each.id for node in ast.walk(tree) for each in _names_that_may_change(node)}
    return {
        name: value
        for name, value in literals.items()
        if name not in unsafe or isinstance(value, (str, int, float, type(None)))
    }


def _names_that_may_change(node: ast.AST) -> list[ast.Name]:
    """The variables that this node does more with than to read them or their items."""
    reads = (
        isinstance(node, (ast.Compare, ast.For, ast.comprehension))
        or (isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load))
        or (isinstance(node, ast.Attribute) and node.attr in ("get", "items", "keys", "values"))
    )
    names = [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.Name)]
    return [] if reads else [each for each in names if isinstance(each.ctx, ast.Load)]


def _if_fixed(name: str, value: Any, literals: dict[str, object]) -> Any:
    """An imported function is not pickled with its values, which may differ on executors."""
    if callable(value) or isinstance(value, types.ModuleType):
        return value
    literal = value.pattern if isinstance(value, re.Pattern) else value
    if name in literals and literals[name] == literal:
        return value
    return Module(f"{name}, which its module computes,")


def description_of(function: object) -> dict[str, Any]:
    describer = Describer()
    root = describer.value(function)
    parts = {"functions": describer.functions, "codes": describer.codes}
    return {"python": sys.version_info[:2], "root": root, **parts}


def main() -> None:
    # A module may print while it is imported.
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # PySpark's workers do not have this folder on their path, and its files would hide modules.
    sys.path[0] = ""
    function, _ = Unpickler(io.BytesIO(sys.stdin.buffer.read())).load()
    print(json.dumps(description_of(function)), file=out, flush=True)


if __name__ == "__main__":
    main()
