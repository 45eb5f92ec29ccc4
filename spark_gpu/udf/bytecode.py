"""Turns the bytecode of Python 3.9 to 3.14 into one small set of stack operations.

Each operation is a method of `Translator`, which says what it does. CPython's calls take a further
slot, for `self` or for NULL. Here a callable is always one slot.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from spark_gpu.udf.description import Code, CodeId, Description, Instruction, Name


class Operation(NamedTuple):
    name: str
    operands: tuple[Any, ...]
    line: int


_Step = tuple[Any, ...]
"""An operation's name, and then its operands."""

# An exception goes to the real function, so the bookkeeping of `try` needs no code.
_NOTHING = """
    NOP RESUME PRECALL KW_NAMES PUSH_NULL EXTENDED_ARG NOT_TAKEN MAKE_CELL COPY_FREE_VARS GEN_START
    SETUP_FINALLY POP_BLOCK
""".split()  # noqa: SIM905
_HANDLING = """
    PUSH_EXC_INFO POP_EXCEPT CHECK_EXC_MATCH JUMP_IF_NOT_EXC_MATCH RERAISE RAISE_VARARGS
    LOAD_ASSERTION_ERROR DELETE_FAST
""".split()  # noqa: SIM905
_OLD_OPERATORS = {
    **{"ADD": "+", "SUBTRACT": "-", "MULTIPLY": "*", "TRUE_DIVIDE": "/", "FLOOR_DIVIDE": "//"},
    **{
        "MODULO": "%",
        "POWER": "**",
        "AND": "&",
        "OR": "|",
        "XOR": "^",
        "LSHIFT": "<<",
        "RSHIFT": ">>",
    },
}
_FIXED: dict[str, list[_Step]] = {
    **{name: [] for name in _NOTHING},
    **{name: [("give_up",)] for name in _HANDLING},
    **{f"BINARY_{name}": [("binary", sign)] for name, sign in _OLD_OPERATORS.items()},
    **{f"INPLACE_{name}": [("binary", f"{sign}=")] for name, sign in _OLD_OPERATORS.items()},
    "POP_TOP": [("pop", 1)],
    "POP_ITER": [("pop", 1)],
    "DUP_TOP": [("copy", 1)],
    "DUP_TOP_TWO": [("copy", 2), ("copy", 2)],
    "ROT_TWO": [("swap", 2)],
    "ROT_THREE": [("swap", 3), ("swap", 2)],
    "ROT_FOUR": [("swap", 4), ("swap", 3), ("swap", 2)],
    "UNARY_NOT": [("unary", "not")],
    "UNARY_NEGATIVE": [("unary", "negate")],
    "TO_BOOL": [("unary", "to_bool")],
    "LIST_TO_TUPLE": [("unary", "tuple")],
    "GET_ITER": [("unary", "iterate")],
    "BINARY_SUBSCR": [("binary", "[]")],
    "BINARY_SLICE": [("constant", None), ("slice",)],
    "STORE_SUBSCR": [("set_item",)],
    "FORMAT_SIMPLE": [("format", False)],
    "FORMAT_WITH_SPEC": [("format", True)],
    "RETURN_VALUE": [("return_value",)],
    "RETURN_GENERATOR": [("constant", None)],
    "YIELD_VALUE": [("yield_value",)],
}
# These pass their operand on.
_RENAMED: dict[str, _Step] = {
    **dict.fromkeys(["LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW", "LOAD_DEREF"], ("load",)),
    **dict.fromkeys(["LOAD_CLOSURE", "LOAD_FAST_AND_CLEAR"], ("load_unchecked",)),
    **dict.fromkeys(["STORE_FAST", "STORE_DEREF"], ("store",)),
    **dict.fromkeys(["LOAD_ATTR", "LOAD_METHOD"], ("attribute",)),
    **dict.fromkeys(["BINARY_OP", "COMPARE_OP"], ("binary",)),
    **dict.fromkeys(
        ["JUMP_FORWARD", "JUMP_ABSOLUTE", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"], ("jump",)
    ),
    "LOAD_SMALL_INT": ("constant",),
    "LOAD_GLOBAL": ("load_global",),
    "COPY": ("copy",),
    "SWAP": ("swap",),
    "UNPACK_SEQUENCE": ("unpack",),
    "BUILD_LIST": ("build", "LIST"),
    "BUILD_SET": ("build", "SET"),
    "BUILD_MAP": ("build", "DICT"),
    "BUILD_CONST_KEY_MAP": ("build_with_keys",),
    "BUILD_STRING": ("concatenate",),
    "LIST_APPEND": ("add_to", "append", 1),
    "LIST_EXTEND": ("add_to", "extend", 1),
    "SET_ADD": ("add_to", "add_to_set", 1),
    "SET_UPDATE": ("add_to", "add_all_to_set", 1),
    "DICT_UPDATE": ("add_to", "update", 1),
    "MAP_ADD": ("add_to", "set_item", 2),
}
SHORTCUT = Name("a shortcut")
"""Python 3.14 inlines `any` and the like after testing that each `is` the built-in function.

This stands for that function. The test is taken for false, which leads to the ordinary call.
"""
_CLOSURE, _ANNOTATIONS = 8, 4


def operations_of(code: Code, description: Description) -> list[Operation]:
    """Every instruction that a jump can reach starts with a `label`, of its offset."""
    reader = _Reader(code, description)
    operations = [
        Operation(name, tuple(operands), instruction.line)
        for at, instruction in enumerate(code.instructions)
        for name, *operands in [("label", instruction.offset), *reader.steps(at)]
    ]
    targets = {
        each.operands[-1] for each in operations if each.name in ("jump", "branch", "advance")
    }
    return [each for each in operations if each.name != "label" or each.operands[0] in targets]


class _Reader:
    def __init__(self, code: Code, description: Description) -> None:
        self._instructions = code.instructions
        self._description = description
        self._minor = description.minor
        self._keywords: tuple[str, ...] = ()
        self._has_slice = False

    def steps(self, at: int) -> Iterator[_Step]:
        _, name, operand, _ = self._instructions[at]
        following = self._following(at)
        if name == "KW_NAMES":
            self._keywords = operand
        if self._has_slice and (name == "BINARY_SUBSCR" or operand == "[]"):
            self._has_slice = False
            yield ("slice",)
        elif name in _FIXED:
            yield from _FIXED[name]
        elif name in _RENAMED:
            yield *_RENAMED[name], operand
        elif name.count("_FAST") == 2:  # two instructions in one, such as STORE_FAST_LOAD_FAST
            yield "store" if name.startswith("STORE") else "load", operand[0]
            yield "store" if name.endswith("STORE_FAST") else "load", operand[1]
        elif "JUMP" in name or "FOR" in name.split("_"):
            yield from self._jumps(name, operand)
        elif "CALL" in name or "FUNCTION" in name:
            yield from self._calls(name, operand)
        else:
            yield from self._others(name, operand, following)

    def _following(self, at: int) -> Instruction:
        later = (
            each for each in self._instructions[at + 1 : at + 4] if each.name != "EXTENDED_ARG"
        )
        return next(later, self._instructions[at])

    def _captures(self, operand: object) -> bool:
        return isinstance(operand, CodeId) and bool(self._description.codes[operand.number].free)

    def _jumps(self, name: str, target: Any) -> Iterator[_Step]:
        if name == "FOR_ITER":
            yield "advance", self._minor >= 12, target
        elif name == "END_FOR":
            yield "pop", 2 if self._minor == 12 else 1
        elif name.endswith("_OR_POP"):
            yield from [("copy", 1), ("branch", "TRUE" in name, target), ("pop", 1)]
        elif name.endswith("_NONE"):
            yield from [
                ("constant", None),
                ("binary", "is"),
                ("branch", "_NOT_" not in name, target),
            ]
        elif name.startswith("POP_JUMP"):
            yield "branch", "TRUE" in name, target
        else:
            yield "refuse", name

    def _calls(self, name: str, operand: Any) -> Iterator[_Step]:
        if name in ("CALL", "CALL_FUNCTION", "CALL_METHOD"):
            yield "call", operand, self._keywords
            self._keywords = ()
        elif name in ("CALL_KW", "CALL_FUNCTION_KW"):
            yield "call", operand, None
        elif name == "MAKE_FUNCTION" and not (operand or 0) & ~(_CLOSURE | _ANNOTATIONS):
            yield "pop", int(self._minor <= 10)  # its name
            yield from [("swap", 2), ("pop", 1)] * (operand or 0).bit_count()
        elif name == "SET_FUNCTION_ATTRIBUTE" and operand >= _ANNOTATIONS:
            yield from [("swap", 2), ("pop", 1)]
        elif operand == "INTRINSIC_LIST_TO_TUPLE":
            yield "unary", "tuple"
        elif operand == "INTRINSIC_STOPITERATION_ERROR":
            yield ("give_up",)
        else:
            yield "refuse", name

    def _others(self, name: str, operand: Any, following: Instruction) -> Iterator[_Step]:
        match name, operand:
            case "LOAD_CONST", slice(start=start, stop=stop, step=step):
                if following.operand != "[]":
                    yield "refuse", "STORE_SLICE"
                self._has_slice = True
                yield from (("constant", each) for each in (start, stop, step))
            case "LOAD_CONST", _:
                yield "constant", operand
            case "LOAD_COMMON_CONSTANT", _:
                yield ("give_up",) if "Error" in operand else ("constant", SHORTCUT)
            case "RETURN_CONST", _:
                yield from [("constant", operand), ("return_value",)]
            case "BUILD_SLICE", _ if following.name == "BINARY_SUBSCR" or following.operand == "[]":
                self._has_slice = True
                yield from [("constant", None)] * (3 - operand)
            case "BUILD_TUPLE", _ if self._captures(following.operand):
                # A nested function's cells. It gets their values when it is called.
                yield from [("pop", operand), ("constant", None)]
            case "BUILD_TUPLE", _:
                yield "build", "TUPLE", operand
            case "IS_OP" | "CONTAINS_OP", _:
                yield "binary", "is" if name == "IS_OP" else "in"
                yield from [("unary", "not")] * operand
            case "ROT_N", _:
                yield from (("swap", depth) for depth in range(operand, 1, -1))
            case "FORMAT_VALUE", 0 | 1 | 4:
                yield "format", operand == 4
            case "CONVERT_VALUE", 1:
                yield "unary", "to_str"
            case "IMPORT_NAME", _:
                yield "import_module", operand
            case "IMPORT_FROM", _:
                yield from [("copy", 1), ("attribute", operand)]
            case _:
                yield "refuse", name
