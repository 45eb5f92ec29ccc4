"""Seeded random text that is heavy in what string functions, casts and parsers get wrong."""

import math
import struct
from fractions import Fraction

PIECES = [
    *"aaabbAB  ,.1-\n\0",
    "ab",
    "é",
    "ß",
    "İ",
    "Σ",
    "σ",
    "ǆ",
    "ﬁ",
    "'",
    "\u0301",
    "東",
    "🙂",
    "𐐨",
]
NOT_UTF8 = [b"\x80", b"\xbf", b"\xc0", b"\xc3", b"\xe0\x80", b"\xe2\x82", b"\xed\xa0", b"\xff"]
NOT_UTF8 += [b"\xed\xa0\x80", b"\xf0\x80", b"\xf0\x9f\x99", b"\xf4\x90", b"\xf4"]


def text(random, sizes=(0, 1, 2, 3, 5, 8, 12, 150), pieces=PIECES):
    return "".join(random.choices(pieces, k=random.choice(sizes))).encode()


def broken(random):
    """Not UTF-8, but for chance. It may stop inside a character."""
    parts = (text(random, [0, 1, 2]) + random.choice(NOT_UTF8) for _ in range(random.randint(1, 3)))
    return b"".join(parts) + text(random, [0, 1])


def damaged(random, sound, pieces):
    """With a character or two replaced by others, or by nothing."""
    for _ in range(random.randint(1, 2)):
        at = random.randint(0, len(sound))
        sound = sound[:at] + random.choice(["", *pieces]) + sound[at + random.randint(0, 1) :]
    return sound


def double(random):
    return random.choice([1, -1]) * random.choice(
        [
            struct.unpack("d", random.randbytes(8))[0],
            struct.unpack("f", random.randbytes(4))[0],
            2.0 ** random.randint(-1074, 1023),
            2.0 ** random.randint(-70, 70) * random.randint(1, 99),
            float(f"{random.randint(1, 99)}e{random.randint(-325, 307)}"),
            float(f"{random.randint(1, 9999)}e{random.randint(-12, 22)}"),
            math.nextafter(10.0 ** random.randint(-30, 30), random.choice([0, math.inf])),
            random.uniform(0, 10 ** random.randint(0, 20)),
            random.choice([0.0, math.inf, math.nan, 5e-324 * random.randint(1, 30)]),
            1e-45 * random.randint(1, 30),
        ]
    )


def near_a_tie(random):
    """All the digits of the point between two doubles or two floats, or of one next to it."""
    bits, lowest, highest = random.choice([(53, -1074, 971), (24, -149, 104)])
    twos = random.choice([lowest, highest, random.randint(lowest, highest), -bits])
    mantissa = random.choice([random.getrandbits(bits - 1) + 2 ** (bits - 1), 2**bits - 1, 0])
    places = max(1 - twos, 0) + random.choice([0, 1, 300])
    digits = (mantissa + Fraction(1, 2)) * Fraction(2) ** twos * 10**places
    return f"{int(digits) + random.randint(-1, 1)}e-{places}"


def numeral(random):
    def digits(alphabet="0123456789"):
        count = random.choice([0, 1, 1, 2, 3, 6, 17, 20, 38, 45])
        return "".join(random.choices(random.choice([alphabet, "09", "045"]), k=count))

    def sign():
        return random.choice(["", "", "-", "+"])

    def power(letters, largest):
        size = random.choice([3, 40, largest])
        return f"{random.choice(letters)}{sign()}{random.randint(0, size)}"

    hexadecimal = "0123456789abcdefABCDEF"
    words = (
        "nan NaN inf Infinity INFINITY infinite 0e99999999999 1e2147483647 1e-99999999999 １２.٣"
    )
    bodies = [
        digits(),
        f"{digits()}.{digits()}",
        f"{digits()}.{digits()}{power('eE', 400)}",
        f"0{random.choice('xX')}{digits(hexadecimal)}.{digits(hexadecimal)}{power('pP', 1200)}",
        repr(abs(double(random))),
        near_a_tie(random),
        random.choice(words.split()),
    ]
    sound = sign() + random.choice(bodies) + random.choice([*[""] * 9, "d", "F", " \t"])
    # A damaged exponent could grow so large that Spark would take hours to round by it.
    if random.random() < 0.8 or len(sound) > 12 or "e" in sound.lower():
        return sound.encode()
    return damaged(random, sound, " \0\x7f.-+eLx,٣𝟙\xa0").encode()


def json_document(random):
    def value(depth):
        kind = random.choice("ooaa" if depth == 0 else "ooaasn" if depth < 3 else "sn")
        comma = random.choice([",", ", ", "\n\t,\r"])
        if kind == "o":
            names = random.choices(['"a"', '"a"', "'b'", '"b"', '"\\u0061"', '"é 🙂"', '""'], k=3)
            members = [f"{name} : {value(depth + 1)}" for name in names[: random.randint(0, 4)]]
            return f"{{{comma.join(members)}}}"
        if kind == "a":
            return f"[ {comma.join(value(depth + 1) for _ in range(random.randint(0, 3)))}]"
        if kind == "s":
            quote = random.choice('""\'')
            pieces = [*"ab /é東🙂\t\x01\x7f\u2028", "'" if quote == '"' else '"', "\\ud83d\\ude42"]
            pieces += [f"\\{each}" for each in [*"nbfrt/\\\"'", "u00e9", "u001F", "uD83D", "udc00"]]
            return quote + text(random, [0, 1, 2, 4], pieces).decode() + quote
        words = ["null", "null", "true", "false", "0", "-0", "-0.0", "12", "-7", "1.50", "1e2"]
        words += ["2E+23", "1e999", "-1e-999", "0.001", str(random.getrandbits(90))]
        return random.choice([*words, repr(random.uniform(0, 10 ** random.randint(0, 9)))])

    sound = value(0) + random.choice(["", "", " ", "x", "]"])
    return (
        sound if random.random() < 0.7 else damaged(random, sound, "\"'\\{}[],:0-+.eN\f")
    ).encode()


SUBJECT_PIECES = [
    *"aaabbbcAB11_ -.\n\n\r",
    "\r\n",
    "\u2028",
    "\x85",
    "é",
    "É",
    "\u0301",
    "٣",
    "🙂",
    "𐐨",
]
_ATOMS = [*"aaabbc1 é🙂...", r"\.", r"\n", r"\x41", r"\u00e9", r"\0141", r"\Q-.\E", "]"]
_ATOMS += [
    r"\d",
    r"\D",
    r"\w",
    r"\W",
    r"\s",
    r"\S",
    r"\h",
    r"\pL",
    r"\P{L}",
    r"\p{Alpha}",
    r"\p{Mn}",
]
_ATOMS += ["[ab]", "[^a]", "[a-c1]", r"[\w.-]", r"[^\s\d]", "[]a]", "[é-🙂]", r"[^\p{L}]", "[A-b]"]
_ASSERTIONS = [
    "^",
    "$",
    r"\b",
    r"\B",
    r"\A",
    r"\z",
    r"\Z",
    "(?<=a)",
    r"(?<!\w)",
    "(?i)",
    "(?m)",
    "(?s)",
]
_QUANTIFIERS = ["*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{0,2}?", "{2,}", "*+", "++"]


def pattern(random, depth=0):
    """A Java regular expression, most often within the subset."""

    def part():
        kind = random.random()
        if kind < 0.17:
            return random.choice(_ASSERTIONS)
        if kind < 0.45 and depth < 2:
            opening = random.choice(["(", "(", "(", "(?:", "(?i:", "(?=", "(?!"])
            atom = f"{opening}{pattern(random, depth + 1)})"
        else:
            atom = random.choice(_ATOMS)
        return atom + random.choice(["", random.choice(_QUANTIFIERS)])

    options = random.choice([1, 1, 1, 2, 3])
    sizes = random.choices([0, 1, 1, 1, 2, 2, 3] if options > 1 else [1, 2, 3], k=options)
    return "|".join("".join(part() for _ in range(size)) for size in sizes)
