"""Prints a seeded random UDF, some rows and what Python makes of them, as JSON.

It runs as a script in any Python from 3.9 on: `random_udfs.py SEED FUNCTIONS ROWS CLOUDPICKLE`.
The UDF's first argument chooses among many functions, so that one kernel serves them all.
"""

import base64
import json
import re
import sys
import warnings
from random import Random

PRELUDE = """
import math, re
from datetime import date, timedelta
WORDS = ["a", "b c", "", "Z"]
CODES = {"a": 1, "b": 2.5, 3: "c", "": None}
KNOWN = {"a", "12", "x y", "é", "", "b", 7, -1, 2**31}
RANKS = {key: rank for rank, key in enumerate([*"ab ,.1é", True, -7, None, (1, 2)])}
NUMBER = re.compile(r"(?P<whole>\\d+)(?:\\.(\\d*))?")

def helper(x, y=2):
    return x * y if x else y

def one(x):
    return "'" + x if isinstance(x, str) else str(x)

def show(x):
    if isinstance(x, (list, tuple)):
        return ("[" if isinstance(x, list) else "(") + "|".join([one(each) for each in x])
    return one(x)
"""
# By kind: I for integers, F for floats, N for either, S for strings, B for tests, L for lists of
# strings, M for lists of numbers, D for dates, P for patterns and X for anything. The forms before
# the bar have no parts.
GRAMMAR = {
    "I": """i ; i ; 0 ; 1 ; 2 ; -3 ; 7 ; 1000 | (I + I) ; (I - I) ; (I * I) ; (I // I) ; (I % I)
        ; -I ; abs(I) ; (I ** 2) ; (I & I) ; (I ^ I) ; (I >> 2) ; (I << 3) ; len(S) ; len(L)
        ; int(S) ; int(N) ; int(S, 16) ; round(F) ; round(I, -1) ; S.find(S) ; S.rfind(S, I)
        ; S.count(S) ; L.count(S) ; L.index(S) ; math.floor(N) ; math.ceil(F) ; ord(S[0])
        ; sum(1 for c in S if c.isdigit()) ; len(set(S)) ; len(set(L) & set(L))
        ; len(set(S) - set(S)) ; divmod(I, I)[1] ; (D - D).days ; D.year ; D.month ; D.day
        ; D.weekday() ; (B + B) ; helper(I, y=I)""",
    "F": """f ; f ; 0.5 ; -2.675 ; 1e15 ; 0.1 | (F + N) ; (N - F) ; (F * N) ; (N / N) ; (F // N)
        ; (N % F) ; (F ** 2) ; (F ** 7) ; -F ; abs(F) ; float(S) ; float(N) ; round(F, 2)
        ; round(F, I % 20 - 3) ; math.sqrt(N) ; sum(M, 0.0)""",
    "N": """I ; F | I ; F ; min(N, N) ; max(N, N, N) ; sum(M) ; max(M, default=N) ; M[I]
        ; (N if B else N) ; (N or N) ; CODES.get(S, 0)""",
    "S": """s ; s ; t ; 'a' ; ' ' ; '' ; ',' ; 'é' ; '1' | (S + S) ; (S * 2) ; S[I] ; S[I:]
        ; S[:I] ; S[I:I:I] ; S[1:-1] ; S[::-1] ; S.upper() ; S.lower() ; S.title()
        ; S.capitalize() ; S.strip() ; S.lstrip(S) ; S.rstrip(S) ; S.replace(S, S)
        ; S.replace(S, S, I) ; S.join(L) ; S.zfill(I % 9) ; S.ljust(5, '.') ; S.rjust(I % 9)
        ; S.removeprefix(S) ; S.partition(S)[I] ; S.rpartition(S)[0] ; str(X) ; chr(I) ; L[I]
        ; min(L, key=len) ; max(S, S) ; (S or S) ; re.sub(P, '_', S)
        ; re.sub(P, r'<\\g<0>>', S, count=2) ; NUMBER.sub(r'\\2-\\1', S) ; re.search(P, S).group()
        ; NUMBER.search(S)['whole'] ; D.isoformat() ; '%s:%03d:%.1f%%' % (S, I, N)
        ; format(N, ',.2f') ; '{}/{:>4}'.format(X, S) ; format(I, '+05d') ; format(F, '.0%')
        ; format(S, '*^7') ; f'{i}-{s!s}-{f:8.3f}' ; f'{f}' ; next((w for w in L if w), S)""",
    "B": """(i != 3) ; i ; s | (N < N) ; (N <= N < N) ; (X == X) ; (X != X) ; (S > S) ; (L < L)
        ; (D >= D) ; (not X) ; (B and B) ; (B or B) ; (X is None) ; (X is not True) ; (S in S)
        ; (X in KNOWN) ; (S not in L) ; ((S, I) in [(w, 1) for w in L])
        ; (X in CODES) ; (N in (1, 2.5)) ; S.startswith(S)
        ; S.endswith((S, S)) ; S.isdigit() ; S.isalpha() ; S.isalnum() ; S.isupper()
        ; S.islower() ; S.isspace() ; bool(re.match(P, S)) ; bool(re.fullmatch(P, S))
        ; bool(re.search('[^a-c]z', S, re.I | re.S)) ; any(w in S for w in L)
        ; all(x > N for x in M) ; isinstance(X, (int, str)) ; math.isnan(N)""",
    "L": """WORDS ; s.split() | S.split() ; S.split(S) ; S.split(None, 1)
        ; S.rsplit(S, maxsplit=1) ; list(S) ; [S, S] ; L[I:I] ; (L + L) ; sorted(L)
        ; sorted(L, key=lambda w: len(w), reverse=True) ; sorted(set(L))
        ; [w.upper() for w in L if w != s] ; re.findall(P, S) ; re.split(P, S)
        ; list(reversed(L)) ; list(filter(None, L)) ; list(map(str.strip, L))
        ; [a + b for a, b in zip(L, S)] ; list({w: 1 for w in L}.keys())
        ; [str(k) for k in KNOWN]""",
    "M": """[i, f] ; [1, 2] | [N, N, N] ; list(range(I % 5, 9, 2)) ; [len(w) for w in L]
        ; sorted(M) ; [n * x for n, x in enumerate(M, 1)] ; [0.1] * 7""",
    "D": """date(2024, 2, 28) ; date(1, 1, 2) | date(2000, I, I) ; (D + timedelta(days=I))
        ; (D - timedelta(I))""",
    "X": """CODES[''] ; i ; f ; s | I ; F ; S ; B ; CODES[X] ; RANKS.get(X) ; RANKS.get((I, 2))
        ; NUMBER.match(S).groups()[I] ; {1: X, S: X}.get(X)""",
}
PATTERNS = r"""
    \d+ [a-c]+ \s* ^a a$ \bb\w* [^,]+? (a|ab)(c|b)? (\w)\W(\w) .\Z (?<=a). x(?!y) é|\. \D{2,3}
""".split()  # noqa: SIM905
STATEMENTS = """
    i = I

    f = N

    s, t = S[:], s

    assert B, 'no'

    if B:
        return X

    if s is None or i is None:
        return None

    if B:
        i += I
    elif B:
        s += S
    else:
        u = f

    for w in L:
        if B:
            continue
        t += w
        if len(t) > I:
            break

    n = 0
    while n < 5 and B:
        n += 1
        f = f / 2

    try:
        f = F
    except (ValueError, TypeError):
        f = -1.0

    seen = {}
    for w in L:
        seen[w] = seen.get(w, 0) + 1
    i = len(seen) + max(seen.values(), default=0)

    out = []
    for w in S:
        out.append(w * 2)
    out.sort()
    t = out.pop() + ''.join(out)
""".split("\n\n")  # noqa: SIM905
INTEGERS = [0, 1, -1, 2, 3, 5, -7, 12, 25, 65, 233, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]
FLOATS = [
    0.0,
    -0.0,
    0.5,
    1.5,
    2.5,
    0.125,
    -2.675,
    1e16,
    1e-5,
    5e-324,
    1e308,
    float("inf"),
    float("nan"),
]
PIECES = [
    "a",
    "b",
    "ab",
    "A",
    "Z",
    " ",
    "  ",
    ",",
    ".",
    "-",
    "1",
    "12",
    "0",
    "e",
    "x",
    "y",
    "\n",
    "_",
]
RARE = ["é", "É", "ß", "\u00a0", "\x1f", "中", "😀", "²", "٣", "\0", "inf", "+"]


def expression(random, kind, depth):
    if kind == "P":
        return f"r'{random.choice(PATTERNS)}'"
    leaves, others = (part.split(" ; ") for part in " ".join(GRAMMAR[kind].split()).split(" | ", 1))
    return filled(random, random.choice(others if depth > 0 else leaves), depth)


def filled(random, template, depth):
    def part(kind):
        return expression(random, kind[0], depth - random.choice([1, 1, 2]))

    return re.sub(r"(?<![\w.'\\])[IFNSBLMDPX](?![\w'])", part, template)


def function(random, number):
    statements = random.choices(STATEMENTS, k=random.choice([0, 0, 1, 2]))
    result = expression(random, random.choice("IFNSSBLMX"), random.choice([1, 2, 3]))
    lines = [*(filled(random, each.strip(), 2) for each in statements), f"return {result}"]
    return f"def f{number}(i, f, s, t):\n" + "".join(f"    {line}\n" for line in lines)


def arguments(random):
    def text():
        pieces = PIECES + RARE * (random.random() < 0.2)
        return "".join(random.choices(pieces, k=random.choice([0, 1, 1, 2, 4, 9])))

    number = random.choice([*FLOATS, *[round(random.uniform(-99, 99), 3) for _ in range(20)]])
    values = [random.choice(INTEGERS + INTEGERS[:8] * 2), number, text(), text()]
    return [None if random.random() < 0.03 else value for value in values]


def outcome(udf, row):
    try:
        return udf(*row)
    except Exception:
        return None


def random_udf(seed, count, rows):
    """The UDF, and its functions' sources, its rows and their results."""
    random = Random(seed)
    sources = [function(random, number) for number in range(count)]
    branches = "".join(f"    if k == {k}: return show(f{k}(i, f, s, t))\n" for k in range(count))
    scope = {"__name__": "__main__"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SyntaxWarning)
        exec("\n".join([PRELUDE, *sources, f"def udf(k, i, f, s, t):\n{branches}"]), scope)
    table = [[k, *arguments(random)] for k in range(count) for _ in range(rows)]
    expected = [outcome(scope["udf"], row) for row in table]
    return scope["udf"], {"sources": sources, "rows": table, "expected": expected}


def main(seed, count, rows, cloudpickle_folder):
    sys.path[0] = cloudpickle_folder
    import cloudpickle

    udf, cases = random_udf(seed, int(count), int(rows))
    pickled = base64.b64encode(cloudpickle.dumps((udf, None))).decode()
    json.dump(
        {"version": "{}.{}".format(*sys.version_info), "pickled": pickled, **cases}, sys.stdout
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
