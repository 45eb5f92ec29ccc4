"""Compiles a Java regular expression into the tables that kernels/expressions/regex/matcher.h runs.

docs/regex.md states the subset. The steps are `parser`, `graph`, `automaton` and `tables`.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from spark_gpu.expressions.regex.alphabet import Alphabet
from spark_gpu.expressions.regex.automaton import Automaton
from spark_gpu.expressions.regex.characters import Java
from spark_gpu.expressions.regex.graph import Graph
from spark_gpu.expressions.regex.parser import Pattern, parse
from spark_gpu.expressions.regex.syntax import may_be_empty, refuse
from spark_gpu.expressions.regex.tables import pack

__all__ = ["Compiled", "Java", "Pattern", "compile_pattern", "compile_regex", "parse"]

# Matches `Matcher::MOST_GROUPS` in the kernel. The whole match counts as one group.
_MOST_GROUPS = 10


@dataclass(frozen=True)
class Compiled:
    tables: bytes
    may_match_nothing: bool


@lru_cache(maxsize=64)
def compile_regex(text: str, java: Java, groups: tuple[int, ...] = ()) -> Compiled:
    return compile_pattern(parse(text, java), groups)


def compile_pattern(pattern: Pattern, groups: tuple[int, ...]) -> Compiled:
    """The kernel numbers `groups` from 1, in this order, and does not track the others."""
    if len(groups) >= _MOST_GROUPS:
        refuse(f"more than {_MOST_GROUPS - 1} groups in use")
    if pattern.unreliable_groups.intersection(groups):
        refuse("a group that is used and lies in a lookahead or within a repeated group")
    graph = Graph(pattern.root, groups)
    automaton = Automaton(graph, Alphabet(graph.sets, pattern.words))
    if not pattern.skips_halves and automaton.can_start_half_way():
        refuse("a match that can start in the middle of a character")
    return Compiled(pack(automaton), may_be_empty(pattern.root))
