"""Translates the operations that compute values: operators, containers and calls."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.udf import formats, library
from spark_gpu.udf.bytecode import SHORTCUT
from spark_gpu.udf.calls import LibraryCalls, call_of, is_exception
from spark_gpu.udf.description import CodeId, FunctionId, Name, Pattern
from spark_gpu.udf.frame import Frame
from spark_gpu.udf.symbols import ANY, OWN, UNBOUND, Operand, Origin, Symbol

_SINGLETONS = {Symbol.of(each) for each in (None, True, False)}


class Expressions(Frame):
    def _unary(self, function: str) -> None:
        self._push(OWN, call_of(function, *self._values(1)))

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
            self._note_change(OWN if is_number else left.symbol)
        if sign == "is" and known[1] == SHORTCUT:
            self._constant(SHORTCUT)  # `_branch` takes it for false
        elif sign == "is" and _SINGLETONS.isdisjoint([left.symbol, right.symbol]):
            raise Unsupported("`is` with other than None, True or False")
        elif sign == "|" and all(type(each) is int for each in known):
            self._constant(known[0] | known[1])  # the flags of a pattern
        elif plain == "**" and isinstance(known[1], float):
            raise Unsupported("a float as an exponent")
        elif sign == "%" and isinstance(known[0], str):
            self._push(OWN, formats.with_percent(self._constants, known[0], right.value()))
        elif sign == "+=" and not self._is_lazy:
            result = ANY if left.symbol.may_be_captured else OWN
            self._push(result, call_of("add_in_place", left.value(), right.value()))
        else:
            first = call_of("scalar", left.value()) if is_in_place else left.value()
            self._push(
                ANY if sign == "[]" else OWN,
                call_of(library.OPERATORS[plain], first, right.value()),
            )

    @property
    def _is_lazy(self) -> bool:
        """Whether Python would run this code in another order, or not at all."""
        return self._program.is_lazy or any(each.origin is Origin.GENERATOR for each in self._stack)

    def _change(self, container: Symbol) -> None:
        if self._is_lazy:
            raise Unsupported("a change to a list, set or dict in a generator")
        self._note_change(container)

    def _note_change(self, changed: Symbol) -> None:
        if changed.may_be_captured and self._program.purity.captures_mutable:
            raise Unsupported("a change to what may be a captured list, set or dict")
        self._program.purity.own_changes.add(id(self._operations[self._at]))

    def _slice(self) -> None:
        self._push(OWN, call_of("slice", *self._values(4)))

    def _set_item(self) -> None:
        value, container, key = self._take(3)
        self._change(container.symbol)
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

    @cached_property
    def _library(self) -> LibraryCalls:
        reads_groups = self._program.purity.uses("group", "groups", "[]")
        minor = self._program.description.minor
        return LibraryCalls(self._constants, minor, reads_groups, self._called)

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
                self._change(owner.symbol)
            code = owner.code if isinstance(known, Pattern) else owner.value()
            self._push(Symbol(Origin.METHOD, name, owner.symbol, key=name), code)

    def _call(self, count: int, keywords: tuple[str, ...] | None) -> bool:
        """If `keywords` is None, a tuple of them is on the stack."""
        keywords = self._take(1)[0].symbol.known if keywords is None else keywords
        callee, *operands = self._take(count + 1 + (count == 0 and self._starts_comprehension()))
        if isinstance(callee.symbol.known, Name) and is_exception(callee.symbol.known.text):
            return self._give_up()
        by_position = len(operands) - len(keywords)
        # A library's function calls its `key` and the like, and may be given a generator.
        was_lazy = self._program.is_lazy
        self._program.is_lazy = self._is_lazy or isinstance(callee.symbol.known, Name)
        result = self._called(
            callee, operands[:by_position], dict(zip(keywords, operands[by_position:], strict=True))
        )
        self._program.is_lazy = was_lazy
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
        # Only the function that defines it has its globals, and the variables that it captures.
        if not any(each.operands == (known,) for each in self._operations):
            raise Unsupported("a nested function outside the one that defines it")
        free = [Operand(self._variables.get(name, UNBOUND), self._name(name)) for name in code.free]
        return self._program.call(self._function, code, values, named, free)
