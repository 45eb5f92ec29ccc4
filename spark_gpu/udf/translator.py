"""Translates one Python function into a C++ one, with a variable for each slot of its stack.

Values carry their kinds at run time, so the translator follows only what must be known to write a
call. It repeats each basic block until the symbols at its start no longer change.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple, Protocol

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.udf import formats, library
from spark_gpu.udf.bytecode import SHORTCUT
from spark_gpu.udf.calls import LibraryCalls, call_of, is_exception
from spark_gpu.udf.constants import Constants
from spark_gpu.udf.description import Code, CodeId, Description, Function, FunctionId, Name, Pattern
from spark_gpu.udf.purity import Purity, global_of, refusal
from spark_gpu.udf.symbols import ANY, OWN, UNBOUND, Operand, Origin, Symbol, has_code

_SINGLETONS = {Symbol.of(each) for each in (None, True, False)}


class Program(Protocol):
    """All the functions of one UDF."""

    description: Description
    purity: Purity
    constants: Constants
    is_lazy: bool
    """Whether this code is run for a generator, and so perhaps more often than in Python."""

    def call(
        self,
        function: Function,
        code: Code,
        values: Sequence[Operand],
        named: Mapping[str, Operand],
        free: Sequence[Operand],
    ) -> Operand: ...


class _State(NamedTuple):
    stack: tuple[Symbol, ...]
    variables: Mapping[str, Symbol]

    def joined(self, other: _State) -> _State:
        if len(self.stack) != len(other.stack):
            raise Unsupported("such a jump")
        variables = {
            name: self.variables.get(name, UNBOUND).joined(other.variables.get(name, UNBOUND))
            for name in {*self.variables, *other.variables}
        }
        return _State(tuple(map(Symbol.joined, self.stack, other.stack)), variables)


class Located(Unsupported):
    """A reason that names its line already."""


class Translator:
    def __init__(self, program: Program, function: Function, code: Code) -> None:
        self._program, self._function, self._code = program, function, code
        self._constants = program.constants
        self._operations = program.purity.operations[code]
        self._labels = {
            each.operands[0]: at for at, each in enumerate(self._operations) if each.name == "label"
        }
        reads_groups = program.purity.uses("group", "groups", "[]")
        self._library = LibraryCalls(
            self._constants, program.description.minor, reads_groups, self._called
        )
        self._names: dict[str, str] = {}
        self._entries: dict[int, _State] = {}
        self._pending: set[int] = set()
        self._blocks: dict[int, list[str]] = {}
        self._lines: list[str] = []
        self._stack: list[Symbol] = []
        self._variables: dict[str, Symbol] = {}
        self._depth = self._at = 0
        self.result = UNBOUND

    def translate(self, inputs: Mapping[str, Symbol]) -> tuple[str, str]:
        """Takes the parameters and the free variables. Gives C++'s parameters, and the body."""
        parameters = ", ".join(["Python& py", *(f"Py {self._name(name)}" for name in inputs)])
        self._entries[0], self._pending = _State((), inputs), {0}
        while self._pending:
            self._pending.remove(start := min(self._pending))
            self._translate_block(start)
        others = [
            *list(self._names.values())[len(inputs) :],
            *(f"s{at}" for at in range(self._depth)),
        ]
        lines = [f"[[maybe_unused]] Py {name}{{}};" for name in others]
        if self._code.is_generator:
            lines.append("const Py yielded = py_new(py, PyKind::ITERATOR, 8);")
        lines += chain.from_iterable(self._blocks[start] for start in sorted(self._blocks))
        return parameters, "".join(f"  {line}\n" for line in lines)

    def _translate_block(self, start: int) -> None:
        stack, variables = self._entries[start]
        self._stack, self._variables = list(stack), dict(variables)
        self._lines = self._blocks[start] = []
        for at, operation in enumerate(self._operations[start:], start):
            self._at = at
            try:
                if operation.name == "label" and self._at > start:
                    self._jump(*operation.operands)
                    return
                if getattr(self, f"_{operation.name}")(*operation.operands):
                    return
            except Located:
                raise
            except Unsupported as what:
                raise Located(str(refusal(self._code, operation, what))) from None

    # The stack and the variables

    def _name(self, variable: str) -> str:
        return self._names.setdefault(variable, f"v{len(self._names)}")

    def _push(self, symbol: Symbol, code: str) -> None:
        if code != f"s{len(self._stack)}":
            self._lines.append(f"s{len(self._stack)} = {code};")
        self._stack.append(symbol)
        self._depth = max(self._depth, len(self._stack))

    def _pop(self, count: int) -> None:
        del self._stack[len(self._stack) - count :]

    def _take(self, count: int) -> list[Operand]:
        first = len(self._stack) - count
        taken = [Operand(symbol, f"s{at}") for at, symbol in enumerate(self._stack) if at >= first]
        self._pop(count)
        return taken

    def _values(self, count: int) -> list[str]:
        return [operand.value() for operand in self._take(count)]

    def _copy(self, depth: int) -> None:
        self._push(self._stack[-depth], f"s{len(self._stack) - depth}")

    def _swap(self, depth: int) -> None:
        stack = self._stack
        stack[-1], stack[-depth] = stack[-depth], stack[-1]
        self._lines.append(f"py_swap(s{len(stack) - 1}, s{len(stack) - depth});")

    def _constant(self, value: Any) -> None:
        self._push(Symbol.of(value), self._constants.code_of(value if has_code(value) else None))

    def _load_global(self, name: str) -> None:
        self._constant(global_of(self._function, name))

    def _import_module(self, name: str) -> None:
        if self._take(2)[0].symbol.known:
            raise Unsupported("a relative import")
        self._constant(Name(name))

    def _load_unchecked(self, name: str) -> None:
        self._push(self._variables.get(name, UNBOUND), self._name(name))

    def _load(self, name: str) -> None:
        symbol = self._variables.get(name, UNBOUND)
        self._push(OWN if symbol == UNBOUND else symbol, f"py.bound({self._name(name)})")

    def _store(self, name: str) -> None:
        [operand] = self._take(1)
        if operand.symbol.origin in (Origin.GENERATOR, Origin.METHOD):
            raise Unsupported("a generator or a method in a variable")
        self._variables[name] = operand.symbol
        self._lines.append(f"{self._name(name)} = {operand.code};")

    # Control. A method returns True if it ends the block.

    def _label(self, offset: int) -> None:
        self._lines.append(f"at{offset}:;")

    def _edge(self, offset: int) -> str:
        """Notes that this state reaches the label, and gives the statement that goes there."""
        target, state = self._labels[offset], _State(tuple(self._stack), dict(self._variables))
        before = self._entries.get(target)
        self._entries[target] = before.joined(state) if before else state
        if self._entries[target] != before:
            self._pending.add(target)
        check = "if (!py.step()) return py_none(); " if target <= self._at else ""
        return f"{{ {check}goto at{offset}; }}"

    def _jump(self, offset: int) -> bool:
        self._lines.append(self._edge(offset))
        return True

    def _branch(self, truth: bool, offset: int) -> bool:
        [condition] = self._take(1)
        if isinstance(condition.symbol.known, bool):
            return condition.symbol.known == truth and self._jump(offset)
        self._lines.append(
            f"if ({'' if truth else '!'}py_truth(py, {condition.value()})) {self._edge(offset)}"
        )
        return False

    def _advance(self, keeps_loop: bool, offset: int) -> None:
        """Pushes a loop's next item, or else jumps. Newer Pythons pop the loop after the jump."""
        loop, stack = len(self._stack) - 1, self._stack
        self._stack = [*stack, ANY] if keeps_loop else stack[:-1]
        self._lines.append(f"if (!py_next(py, s{loop}, s{loop + 1})) {self._edge(offset)}")
        self._stack = stack
        self._push(ANY, f"s{loop + 1}")

    def _give_up(self) -> bool:
        self._lines.append("return py.refuse();")
        return True

    def _return_value(self) -> bool:
        [operand] = self._take(1)
        self._lines.append(f"return {'yielded' if self._code.is_generator else operand.value()};")
        self.result = self.result.joined(operand.symbol)
        return True

    def _yield_value(self) -> None:
        self._lines.append(f"py_push(py, yielded, {self._values(1)[0]});")
        self._constant(None)

    # Operators

    def _unary(self, function: str) -> None:
        [operand] = self._take(1)
        if function in ("to_bool", "not") and isinstance(operand.symbol.known, bool):
            self._constant(operand.symbol.known == (function == "to_bool"))
        else:
            self._push(OWN, call_of(function, operand.value()))

    def _binary(self, sign: str) -> None:
        left, right = self._take(2)
        known = left.symbol.known, right.symbol.known
        is_in_place = sign not in library.OPERATORS
        plain = sign.removesuffix("=") if is_in_place else sign
        if plain not in library.OPERATORS:
            raise Unsupported(f"the operator {sign}")
        if is_in_place:
            # Neither a list nor a set takes a number on the right, but for `*=`.
            is_number = isinstance(known[1], int | float) and plain != "*"
            self._note_change(OWN if is_number else left.symbol, is_certain=False)
        if sign == "is" and known[1] == SHORTCUT:
            self._constant(False)
        elif sign == "is" and _SINGLETONS.isdisjoint([left.symbol, right.symbol]):
            raise Unsupported("`is` with other than None, True or False")
        elif sign == "|" and all(type(each) is int for each in known):
            self._constant(known[0] | known[1])  # the flags of a pattern
        elif plain == "**" and isinstance(known[1], float):
            raise Unsupported("a float as an exponent")
        elif sign == "%" and isinstance(known[0], str):
            self._push(OWN, formats.with_percent(self._constants, known[0], right.value()))
        elif sign == "+=":
            result = ANY if left.symbol.may_be_captured else OWN
            self._push(result, call_of("add_in_place", left.value(), right.value()))
        else:
            first = call_of("scalar", left.value()) if is_in_place else left.value()
            self._push(
                ANY if sign == "[]" else OWN,
                call_of(library.OPERATORS[plain], first, right.value()),
            )

    def _note_change(self, changed: Symbol, is_certain: bool = True) -> None:
        """`is_certain` is false for an operator such as `+=`, which mostly makes a new value."""
        if self._program.is_lazy and is_certain:
            raise Unsupported("a change to a list, set or dict in a generator")
        if changed.may_be_captured and self._program.purity.captures_mutable:
            raise Unsupported("a change to what may be a captured list, set or dict")
        self._program.purity.own_changes.add(id(self._operations[self._at]))

    def _slice(self) -> None:
        self._push(OWN, call_of("slice", *self._values(4)))

    def _set_item(self) -> None:
        value, container, key = self._take(3)
        self._note_change(container.symbol)
        self._lines.append(f"{call_of('set_item', container.value(), key.value(), value.value())};")

    def _unpack(self, count: int) -> None:
        items = f"s{len(self._stack) - 1}"
        self._lines.append(f"{items} = {call_of('unpack', *self._values(1), str(count))};")
        # The first item goes on top, and the last takes the place of the tuple.
        for at in range(count):
            self._lines.append(
                f"s{len(self._stack) + count - 1 - at} = py_unpacked({items}, {at});"
            )
        for _ in range(count):
            self._push(ANY, f"s{len(self._stack)}")

    def _build(self, kind: str, count: int) -> None:
        operands = self._take(2 * count if kind == "DICT" else count)
        if kind == "TUPLE" and all(each.symbol.is_known for each in operands):
            self._constant(tuple(each.symbol.known for each in operands))
            return
        code = call_of(
            "build",
            f"PyKind::{'TUPLE' if kind in ('SET', 'DICT') else kind}",
            *map(Operand.value, operands),
        )
        self._push(
            OWN, {"SET": call_of("set", code), "DICT": call_of("dict_of", code)}.get(kind, code)
        )

    def _build_with_keys(self, count: int) -> None:
        *values, keys = self._take(count + 1)
        pairs = zip(
            map(self._constants.code_of, keys.known(tuple, "a key")),
            map(Operand.value, values),
            strict=True,
        )
        self._push(OWN, call_of("dict_of", call_of("build", "PyKind::TUPLE", *chain(*pairs))))

    def _add_to(self, function: str, count: int, depth: int) -> None:
        """Adds to a container that is being built, `depth` slots down."""
        values = self._values(count)
        self._lines.append(f"{call_of(function, f's{len(self._stack) - depth}', *values)};")

    def _format(self, has_spec: bool) -> None:
        spec = self._take(1)[0].known(str, "a format") if has_spec else ""
        self._push(OWN, formats.formatted(self._constants, self._values(1)[0], spec))

    def _concatenate(self, count: int) -> None:
        self._push(OWN, formats.concatenated(self._values(count)))

    # Calls

    def _attribute(self, name: str) -> None:
        [owner] = self._take(1)
        if isinstance(known := owner.symbol.known, Name):
            self._constant(
                library.CONSTANTS.get(f"{known.text}.{name}", Name(f"{known.text}.{name}"))
            )
        elif name in library.PROPERTIES:
            self._push(OWN, call_of(library.PROPERTIES[name], owner.value()))
        else:
            if name in library.MUTATORS:
                self._note_change(owner.symbol)
            code = owner.code if isinstance(known, Pattern) else owner.value()
            self._push(Symbol(Origin.METHOD, name, owner.symbol, key=name), code)

    def _call(self, count: int, keywords: tuple[str, ...] | None) -> bool:
        """If `keywords` is None, a tuple of them is on the stack."""
        keywords = self._take(1)[0].symbol.known if keywords is None else keywords
        callee, *operands = self._take(count + 1 + (count == 0 and self._starts_comprehension()))
        if isinstance(callee.symbol.known, Name) and is_exception(callee.symbol.known.text):
            return self._give_up()
        by_position = len(operands) - len(keywords)
        result = self._called(
            callee, operands[:by_position], dict(zip(keywords, operands[by_position:], strict=True))
        )
        self._push(result.symbol, result.code)
        return False

    def _starts_comprehension(self) -> bool:
        """One gets its loop in the slot for `self`, which the count of arguments leaves out."""
        *_, below, top = [UNBOUND, *self._stack]
        codes = self._program.description.codes
        return (
            top.is_value
            and isinstance(below.known, CodeId)
            and ".0" in codes[below.known.number].parameters
        )

    def _called(
        self, callee: Operand, values: Sequence[Operand], named: Mapping[str, Operand]
    ) -> Operand:
        description, known = self._program.description, callee.symbol.known
        if callee.symbol.receiver:
            return self._library.method(
                known, Operand(callee.symbol.receiver, callee.code), values, named
            )
        if isinstance(known, Name):
            return self._library.function(known.text, values, named)
        if isinstance(known, FunctionId):
            function = description.functions[known.number]
            return self._program.call(function, function.code, values, named, [])
        if not isinstance(known, CodeId):
            raise Unsupported("a call of a function that is not known")
        code = description.codes[known.number]
        # Only the function that defines it has the variables that it captures.
        if code.free and not any(each.operands == (known,) for each in self._operations):
            raise Unsupported("a nested function outside the one that defines it")
        free = [Operand(self._variables.get(name, UNBOUND), self._name(name)) for name in code.free]
        return self._program.call(self._function, code, values, named, free)
