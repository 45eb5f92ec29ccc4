"""Lays an automaton out as the `Regex` of kernels/expressions/text/regex.h."""

import struct
from itertools import accumulate

from spark_gpu.codegen.regex.automaton import Automaton
from spark_gpu.codegen.regex.graph import Action

_ACTIONS = {
    Action.CONSUME: 0,
    Action.CHOOSE: 1,
    Action.SAVE: 2,
    # The walk comes only to live nodes, so it need not ask their questions again.
    Action.AHEAD: 3,
    Action.BEHIND: 3,
    Action.ACCEPT: 4,
}
_HEADER = struct.Struct("<6I")


def pack(automaton: Automaton) -> bytes:
    graph, alphabet = automaton.graph, automaton.alphabet
    bytes_per_set = len(graph.nodes) // 8 + 1
    live_sets: dict[int, int] = {}
    steps = [
        struct.pack(
            "<2H",
            step.next_state * len(row),
            2 * live_sets.setdefault(step.live, len(live_sets)) + automaton.starts_match(step),
        )
        for row in automaton.steps
        for step in row
    ]
    ranges = zip(alphabet.firsts, alphabet.characters, strict=True)
    pieces = [
        [bytes(alphabet[point]) for point in range(128)],
        [struct.pack("<I4B", first, *character) for first, character in ranges],
        steps,
        [struct.pack("<3H", _ACTIONS[node.action], node.next, node.other) for node in graph.nodes],
        [live.to_bytes(bytes_per_set, "little") for live in live_sets],
    ]
    tables = [b"".join(each) for each in pieces]
    _, *offsets = accumulate(map(len, tables[:-1]), initial=_HEADER.size)
    return _HEADER.pack(graph.first, bytes_per_set, *offsets) + b"".join(tables)
