"""A kernel's text in the making: its includes, its argument struct and indented lines."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

WORD = 8
# CUDA and HIP take 4 KiB of arguments. A wider kernel reads its own from device memory.
_MAX_WORDS = 4096 // WORD - 1


@dataclass(frozen=True)
class Parameter:
    """A member of the argument struct. The engine supplies its words under `key`."""

    key: Hashable
    ctype: str
    name: str
    words: int


@dataclass(frozen=True, eq=False)
class Program:
    """Kernels that share one argument struct."""

    text: str
    parameters: tuple[Parameter, ...]
    constants: Mapping[Hashable, int | bytes]
    """Parameters that are the same for every launch. Bytes arrive as a `Str`."""
    indirect: bool
    """Whether the kernels take a pointer to the struct."""


@dataclass
class Lines:
    text: list[str] = field(default_factory=list)
    depth: int = 0

    def add(self, line: str) -> None:
        self.text.append("  " * self.depth + line)

    def extend(self, lines: Lines) -> None:
        for line in lines.text:
            self.add(line)

    @contextmanager
    def block(self, opening: str, closing: str = "}") -> Iterator[None]:
        self.add(f"{opening} {{")
        self.depth += 1
        yield
        self.depth -= 1
        self.add(closing)

    def __str__(self) -> str:
        return "\n".join(self.text)


class Source:
    """No name or literal of the query enters the text, so equal shapes share a compiled kernel."""

    def __init__(self) -> None:
        self._includes: dict[str, None] = {}
        self.parameters: dict[Hashable, Parameter] = {}
        self.constants: dict[Hashable, int | bytes] = {}

    def include(self, header: str) -> None:
        self._includes[header] = None

    def parameter(self, key: Hashable, ctype: str, words: int, stem: str) -> str:
        if key not in self.parameters:
            name = stem if key == stem else f"{stem}{len(self.parameters)}"
            self.parameters[key] = Parameter(key, ctype, name, words)
        return f"args.{self.parameters[key].name}"

    def constant(self, value: int | bytes) -> str:
        key = ("constant", len(self.constants))
        if isinstance(value, bytes):
            self.constants[key] = value
            return self.parameter(key, "Str", 2, "constant")
        self.constants[key] = (value + 2**63) % 2**64 - 2**63
        return self.parameter(key, "i64", 1, "constant")

    def program(self, definitions: str, kernels: Mapping[str, str]) -> Program:
        """The whole file. Each kernel is one statement, in which `args` is the argument struct."""
        parameters = tuple(self.parameters.values())
        indirect = sum(parameter.words for parameter in parameters) > _MAX_WORDS
        text = Lines([f'#include "{header}"' for header in self._includes])
        with text.block("struct Args", "};"):
            for parameter in parameters:
                text.add(f"{parameter.ctype} {parameter.name};")
        text.add(definitions)
        for name, statement in kernels.items():
            text.add(f"DEVICE void run_{name}(const Args& args) {{ {statement} }}")
            if indirect:
                text.add(f"KERNEL({name}, Indirect<Args>) {{ run_{name}(*args.target); }}")
            else:
                text.add(f"KERNEL({name}, Args) {{ run_{name}(args); }}")
        return Program(f"{text}\n", parameters, self.constants, indirect)
