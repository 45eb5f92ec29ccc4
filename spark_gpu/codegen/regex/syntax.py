"""A pattern as a tree. Anchors and boundaries are written with the two kinds of lookaround."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import NoReturn, TypeAlias

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.codegen.regex.characters import ANYTHING, LINE_END, Characters, one_of


class Word(Enum):
    """The characters that \\b takes for part of a word, on either side of it."""

    BEFORE = auto()
    AFTER = auto()


Test: TypeAlias = Characters | Word


@dataclass(frozen=True)
class Series:
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Choice:
    options: tuple[Node, ...]


@dataclass(frozen=True)
class Repeat:
    body: Node
    least: int
    most: int | None
    greedy: bool = True


@dataclass(frozen=True)
class Group:
    body: Node
    number: int


@dataclass(frozen=True)
class Ahead:
    body: Node
    wanted: bool = True


@dataclass(frozen=True)
class Behind:
    test: Test
    wanted: bool = True


Node: TypeAlias = Test | Series | Choice | Repeat | Group | Ahead | Behind


def refuse(what: str) -> NoReturn:
    raise Unsupported(f"a regular expression with {what} is not supported")


def may_be_empty(node: Node) -> bool:
    match node:
        case Series(parts):
            return all(map(may_be_empty, parts))
        case Choice(options):
            return any(map(may_be_empty, options))
        case Repeat(body, least):
            return least == 0 or may_be_empty(body)
        case Group(body):
            return may_be_empty(body)
    return isinstance(node, Ahead | Behind)


def _series(*parts: Node) -> Node:
    return Series(parts)


def _either(*options: Node) -> Node:
    return Choice(options)


_CR, _LF = one_of("\r"), one_of("\n")
_NOT_WITHIN_CRLF = _either(Behind(_CR, False), Ahead(_LF, False))
START = Behind(ANYTHING, False)
END = Ahead(ANYTHING, False)
LINE_START = _series(Behind(~LINE_END, False), _NOT_WITHIN_CRLF, Ahead(ANYTHING))
ANY_LINE_END = _series(Ahead(~LINE_END, False), _NOT_WITHIN_CRLF)
LAST_LINE_END = _series(
    _NOT_WITHIN_CRLF, Ahead(_series(_either(_series(_CR, _LF), LINE_END, _series()), END))
)
BOUNDARY = _either(
    _series(Behind(Word.BEFORE), Ahead(Word.AFTER, False)),
    _series(Behind(Word.BEFORE, False), Ahead(Word.AFTER)),
)
