"""Random lines of CSV and JSON: mostly as programs write them, sometimes odd, sometimes damaged."""

import json
import re

from spark_gpu.plan.types import FLOATING, INTEGRAL, STRING, DataType, array_of, decimal, map_of

FLAT = [
    *map(DataType, sorted(INTEGRAL | FLOATING | {"boolean", "date", "timestamp"})),
    *(DataType("timestamp_ntz"), decimal(9, 2), decimal(3, 3), decimal(18, 0), decimal(38, 18)),
    *[STRING] * 5,
]
NAMES = ["a", "B", "b", "id", "né", "a b", "", "a_rather_long_name_1", "a_rather_long_name_2"]
WORDS = [*"abc ,;|\t\\\"'#/", "é", "€", "🙂", "word", "null", "NULL", "  ", "\x01", "\ufeff"]
DAMAGE = [
    *(
        each.encode()
        for each in [*WORDS, *"{}[]:.-+eE0 \0", '""', '\\"', '",', ',"', "\\u", "\\\\"]
    ),
    *(b"\xff", b"\xc3", b"\xed\xa0\x80", b"\\ud83d", b"\\udc00", b"\r", b"\n", b"\r\n", b"true"),
]
ODD_NUMBERS = """-0 -0.0 +1 007 1. .5 . - 1e3 1E-2 0E-18 1e999 1e-999 NaN Inf -Inf Infinity 0x1p3 1d
    N/A NA true 1;5 +NaN
    1,000 ١ 127 128 -128 -129 255 32768 2147483648 -2147483648 9223372036854775807 0.9995 0.0005
    9223372036854775808 -9223372036854775808 18446744073709551617 9007199254740993 16777217
    1.00000017881393421514957253748434595763683319091796875001 7.038531e-26 9999999.995"""
ODD_TIMES = """2020-1-5 2020 2020-02-30 0000-01-01 +12345-01-01 1582-10-10 2021-03-14T02:30:00 10:30
    2021-11-07T01:30:00 2020-01-01T24:00:00 2020-01-01T10:00:00America/Denver 2020-01-01T1:2:3Z
    1883-01-01T00:00:00 2020-01-01T10:00:00.1234567891 epoch 18000 2020-01-01T10:00:00GMT
    N/A GMT T 2020-01-01T10:00:00;5 2020-01-01T;"""


def ddl(type):
    if type.kind == "struct":
        fields = (f"`{n}`: {ddl(t)}" for n, t in zip(type.names, type.parts, strict=True))
        return f"struct<{', '.join(fields)}>"
    return f"{type.kind}<{', '.join(map(ddl, type.parts))}>" if type.is_nested else str(type)


def random_type(random, depth):
    kind = random.choice(["array", "map", "struct", "struct", *["flat"] * 5]) if depth else "flat"
    if kind == "struct":
        names = tuple(random.sample(NAMES, random.randint(1, 4)))
        return DataType(
            kind, parts=tuple(random_type(random, depth - 1) for _ in names), names=names
        )
    if kind == "flat":
        return random.choice(FLAT)
    part = random_type(random, depth - 1)
    return array_of(part) if kind == "array" else map_of(STRING, part)


def random_row(random, depth):
    names = tuple(f"c{at}" for at in range(random.choice([1, 2, 3, 5, 8])))
    return DataType("struct", parts=tuple(random_type(random, depth) for _ in names), names=names)


def spelled(random, type, oddness):
    """A flat value as text, without any quotes."""
    kind, is_odd = type.kind, random.random() < oddness
    if kind == "string":
        pieces = WORDS if is_odd or random.random() < 0.3 else ["ab", "c", "word", "é"]
        return "".join(random.choices(pieces, k=random.choice([0, 1, 2, 3, 12])))
    if kind == "boolean":
        return random.choice(["TRUE", "False", "1", " true", "t"] if is_odd else ["true", "false"])
    if kind in ("date", "timestamp", "timestamp_ntz"):
        return random.choice(ODD_TIMES.split()) if is_odd else _time(random, kind)
    if is_odd:
        return random.choice(ODD_NUMBERS.split())
    if kind == "decimal":
        whole = random.randrange(10 ** random.randint(0, type.precision - type.scale))
        decimals = "".join(random.choices("0123456789", k=random.randint(0, type.scale + 1)))
        return f"{random.choice(['', '-'])}{whole}.{decimals}".rstrip(".")
    if kind in ("float", "double"):
        number = random.uniform(-1, 1) * 10 ** random.choice([0, 0, 1, 3, 7, 15, -3, -30])
        return random.choice([repr(number), f"{number:.2f}", f"{number:.0f}", f"{number:.9g}"])
    return str(random.randrange(-(limit := 1 << random.randrange(8 * type.width)), limit))


def _time(random, kind):
    year = random.choice([random.randint(1, 9999), random.randint(1960, 2040)])
    text = f"{year:04}-{random.randint(1, 12):02}-{random.randint(1, 28):02}"
    if kind != "date":
        text += f"{random.choice('T  ')}{random.randrange(24):02}:{random.randrange(60):02}:07"
        text += random.choice(["", "", ".5", ".123", ".123456"])
    return text + (random.choice(["", "", "Z", "+05:30"]) if kind == "timestamp" else "")


def csv_line(random, row, oddness, sep=",", quote='"', escape="\\", **_):
    def field(type):
        if random.random() < 0.15:
            return random.choice(["", "", quote * 2, "NULL" if type == STRING else ""])
        text = spelled(random, type, oddness)
        if quote and (random.random() < 0.3 or sep in text or quote in text):
            if random.random() >= oddness:
                text = "".join(escape * (each in (quote, escape)) + each for each in text)
            text = f"{quote}{text}{quote}"
        return (
            random.choice([" {}", "{} ", " "]).format(text) if random.random() < oddness else text
        )

    types = row.parts
    if random.random() < oddness:
        types = random.choice([types[:-1], (*types, STRING), ()])
    return sep.join(map(field, types))


def json_value(random, type, oddness):
    def listed(items, brackets):
        return brackets[0] + random.choice([",", ",", ", ", " ,\t"]).join(items) + brackets[1]

    def member(name, part):
        name = json.dumps(name, ensure_ascii=random.random() < oddness)
        return f"{name}{random.choice([':', ': '])}{json_value(random, part, oddness)}"

    if random.random() < 0.1:
        return "null"
    if random.random() < (oddness if type != STRING else 0.1):
        type = random_type(random, 2)
    count = random.choice([0, 1, 2, 3, 9])
    if type.kind == "array":
        return listed((json_value(random, type.element, oddness) for _ in range(count)), "[]")
    if type.kind == "map":
        return listed((member(random.choice(NAMES), type.parts[1]) for _ in range(count)), "{}")
    if type.kind == "struct":
        fields = [*zip(type.names, type.parts, strict=True), ("other", random_type(random, 1))]
        chosen = [each for each in fields if random.random() < 0.85]
        chosen += chosen[: random.random() < oddness]
        return listed((member(*each) for each in random.sample(chosen, len(chosen))), "{}")
    text = spelled(random, type, oddness)
    is_quoted = type.kind in ("string", "date", "timestamp", "timestamp_ntz")
    if is_quoted != (random.random() < oddness):
        return json.dumps(text, ensure_ascii=random.random() < 0.3)
    return text


def damaged(random, line):
    for _ in range(random.choice([1, 1, 2, 3])):
        at = random.randint(0, len(line))
        rest = line[at + random.choice([0, 0, 1, 1, 3, len(line)]) :]
        line = line[:at] + random.choice([b"", *DAMAGE]) + rest
    # Spark takes hours to round a decimal whose exponent has nine digits.
    return re.sub(rb"(?<=[0-9.][eE])([+-]?[0-9]{5})[0-9]+", rb"\1", line)


def random_lines(random, count, make, damage):
    """`make()` gives a line as text. A share of them is damaged."""
    lines = (make().encode() for _ in range(count))
    return [damaged(random, line) if random.random() < damage else line for line in lines]


def file_of(random, lines):
    ending = random.choice([b"\n", b"\n", b"\r\n", b"\r"])
    return (
        random.choice([b"", b"", b"\xef\xbb\xbf"])
        + ending.join(lines)
        + random.choice([b"", ending])
    )
