"""What the compiler knows of a value before any row is seen."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.udf.constants import is_data, is_mutable


class Origin(Enum):
    UNBOUND = auto()
    OWN = auto()
    """Computed for the row, and so safe to change."""
    ANY = auto()
    """Taken out of a container, and so perhaps something that the function has captured."""
    KNOWN = auto()
    """The same for every row: a constant, a module, a function or a pattern."""
    METHOD = auto()
    """A method, by its name. The code computes its receiver."""
    GENERATOR = auto()
    """It is run to its end at once, so only a call that consumes it may take it."""
    CONFLICT = auto()


@dataclass(frozen=True)
class Symbol:
    origin: Origin
    known: Any = field(default=None, compare=False)
    receiver: Symbol | None = None
    key: str = ""
    """Tells 1 from 1.0 and True, which Python takes for equal."""

    @staticmethod
    def of(known: Any) -> Symbol:
        return Symbol(Origin.KNOWN, known, key=f"{type(known)}{known!r}")

    @property
    def is_known(self) -> bool:
        return self.origin is Origin.KNOWN

    @property
    def is_value(self) -> bool:
        """Whether the kernel holds it."""
        return self.origin in (Origin.OWN, Origin.ANY) or (self.is_known and has_code(self.known))

    @property
    def may_be_captured(self) -> bool:
        return self.origin is Origin.ANY or (self.is_known and is_mutable(self.known))

    def joined(self, other: Symbol) -> Symbol:
        """For a place that two paths reach."""
        if self == other or other.origin is Origin.UNBOUND:
            return self
        if self.origin is Origin.UNBOUND:
            return other
        if self.is_value and other.is_value:
            return ANY if self.may_be_captured or other.may_be_captured else OWN
        return Symbol(Origin.CONFLICT)


UNBOUND, OWN, ANY = Symbol(Origin.UNBOUND), Symbol(Origin.OWN), Symbol(Origin.ANY)


def has_code(known: object) -> bool:
    """A tuple of types, as `isinstance` takes, exists only in the compiler."""
    return all(map(has_code, known)) if isinstance(known, tuple) else is_data(known)


@dataclass(frozen=True)
class Operand:
    symbol: Symbol
    code: str
    """C++ for a `Py`."""

    def value(self) -> str:
        if not self.symbol.is_value:
            what = getattr(self.symbol.known, "text", "a function, method or generator")
            raise Unsupported(f"{what} as a value")
        return self.code

    def known(self, kind: type[Any], what: str) -> Any:
        if not (self.symbol.is_known and isinstance(self.symbol.known, kind)):
            raise Unsupported(f"{what} that is not a constant")
        return self.symbol.known
