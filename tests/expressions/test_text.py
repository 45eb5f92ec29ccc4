"""Strings, against Python's strings and regular expressions."""

import re
from base64 import b64encode
from random import Random

import pytest

from spark_gpu.codegen.support import reason_against
from spark_gpu.plan.operators import Fragment
from spark_gpu.plan.types import BOOLEAN, INTEGER, STRING
from tests.support.plans import call, predicate, select, source
from tests.support.projection import Projection
from tests.support.tables import literal

PIECES = [
    "a",
    "a",
    "b",
    "ab",
    "aab",
    "%",
    "_",
    "\\",
    "\n",
    " ",
    "\0",
    "é",
    "東",
    "🙂",
    "abababab a",
]
PATTERNS = ["", "%", "a", "a%", "%b", "%ab%", "a%a", "%ab%aab%", "a%%b%é", "%abababab a%", "%\\%%"]
PATTERNS += ["_", "a_%", "%_🙂", "%a_b%a", "__%\\\\", "%\\__"]


def text(random, pieces=(0, 1, 2, 3, 5, 12)):
    return "".join(random.choices(PIECES, k=random.choice(pieces))).encode()


def broken_text(random):
    return text(random, [1, 2, 3])[random.randrange(3) :][: random.randint(1, 6)] + text(
        random, [0, 1]
    )


def matches(value, pattern):
    tokens = re.findall(r"\\.|.", pattern, re.DOTALL)
    regex = "".join({"%": ".*", "_": "."}.get(token, re.escape(token[-1])) for token in tokens)
    return bool(re.fullmatch(regex, value.decode(errors="replace"), re.DOTALL))


def like(column, pattern):
    return call("Like", BOOLEAN, column, literal(STRING, pattern.encode()), escapeChar="\\")


def test_like(device):
    projection = Projection(Random(1), rows=1500)
    column = projection.column(STRING, lambda random: random.choice([text, broken_text])(random))
    for pattern in PATTERNS:
        projection.expect(like(column, pattern), lambda value, p=pattern: matches(value, p))
    patterns = [b64encode(pattern).decode() for pattern in (b"a%", b"%b")]
    for name, function in {
        "LikeAll": lambda v: matches(v, "a%") and matches(v, "%b"),
        "NotLikeAny": lambda v: not (matches(v, "a%") and matches(v, "%b")),
    }.items():
        projection.expect(call(name, BOOLEAN, column, patterns=patterns), function)
    projection.expect(
        call("NotLikeAll", BOOLEAN, column, patterns=[patterns[0], None]),
        lambda value: False if matches(value, "a%") else None,
    )
    projection.check(device)


@pytest.mark.parametrize("pattern", ["a\\", "\\a", "\N{REPLACEMENT CHARACTER}"])
def test_a_doubtful_pattern_stays_on_spark(pattern):
    table = source([STRING])
    plan = select(table, like(table.output[0], pattern))
    assert "LIKE" in reason_against(Fragment(root=plan, settings={}))


def substring(value, position, length):
    characters = value.decode()
    start = position - 1 if position > 0 else len(characters) + position if position else 0
    return characters[max(start, 0) : max(start + length, 0)].encode()


def small_or_extreme(random):
    return random.choice([random.randint(-12, 12)] * 9 + [2**31 - 1, -(2**31)])


def test_searching_and_cutting(device):
    projection = Projection(Random(2), rows=1500)
    whole = projection.column(STRING, text)
    part = projection.column(STRING, lambda random: text(random, [0, 1, 1, 1, 2]))
    projection.expect(predicate("StartsWith", whole, part), bytes.startswith)
    projection.expect(predicate("EndsWith", whole, part), bytes.endswith)
    projection.expect(predicate("Contains", whole, part), bytes.__contains__)
    projection.expect(call("Length", INTEGER, whole), lambda value: len(value.decode()))
    projection.expect(call("OctetLength", INTEGER, whole), len)
    position, length = (projection.column(INTEGER, small_or_extreme) for _ in range(2))
    projection.expect(call("Substring", STRING, whole, position, length), substring)
    projection.check(device)
