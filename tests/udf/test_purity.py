"""A function that has a side effect, or whose result may change, is never compiled."""

import pickle
import re
import sys

import pytest

from spark_gpu.codegen.declarations import Unsupported
from spark_gpu.udf.description import describe
from tests.support.udfs import check_compiles

PRELUDE = """
import logging, os, random, time
from datetime import date
calls, seen, state, table = 0, [], {"n": 0}, {"a": [1]}
log = logging.getLogger("udf")
def noisy(x): print(x)
def counter():
    n = 0
    def count(s):
        nonlocal n
        n += 1
        return n
    return count
"""


def defined(body):
    scope = {"__name__": "__main__"}
    exec(f"{PRELUDE}def f(s):\n    {body}", scope)
    return scope["f"]


IMPURE = {
    "global calls; calls += 1; return s": "an assignment to a global",
    "print(s); return s": "print is not supported, in line 15 of f",
    "return noisy(s)": "print is not supported, in line 6 of noisy",
    "return random.random()": "random is not",
    "import uuid; return uuid.uuid4()": "uuid is not",
    "return time.time()": "time is not",
    "return date.today()": "the attribute today",
    "return os.environ[s]": "os is not",
    "log.info(s); return s": "getLogger",
    "return counter()(s)": "an assignment to a captured variable",
    "seen.append(s); return len(seen)": "a change to",
    "state['n'] += 1; return state['n']": "a change to",
    "mine = seen; mine += [s]; return len(mine)": "a change to",
    "mine = seen if s else []; mine.append(s); return s": "a change to",
    "table.get(s, []).append(1); return s": "a change to",
    "return [each.pop() for each in table.values()][0]": "a change to",
    "try: return int(s)\n    except ValueError: seen.append(s)": "a change to",
    "try: return int(s)\n    except ValueError: print(s)": "print is not",
    "try: return int(s)\n    except ValueError: state['n'] = 1": "a change to",
    "own = []; return any(own.append(c) for c in s) or len(own)": "in a generator",
    "own = []; return any(map(lambda c: own.append(c), s)) or len(own)": "in a generator",
    "own = []; own.extend(c for c in s if c not in own); return own[0]": "generator as a value",
    "own = [s]; return next((c for c in own), own.pop())": "in a generator",
    "lazy = (c for c in s); s = 'x'; return ''.join(lazy)": "a generator",
    "return f(s[1:]) if s else 0": "recursion",
}


@pytest.mark.parametrize("body", IMPURE)
def test_the_reason_is_given(body):
    with pytest.raises(Unsupported, match=re.escape(IMPURE[body])):
        check_compiles(defined(body))


def test_a_mutable_default_is_state():
    scope = {"__name__": "__main__"}
    exec("def f(s, cache={}):\n    cache[s] = 1\n    return len(cache)", scope)
    with pytest.raises(Unsupported, match="a change to"):
        check_compiles(scope["f"])


def test_a_coroutine_is_not_its_result():
    scope = {"__name__": "__main__"}
    exec("async def f(s): return s", scope)
    with pytest.raises(Unsupported, match="such a call"):
        check_compiles(scope["f"])


def test_a_function_may_change_what_it_has_made():
    check_compiles(defined("own = list(seen); own.append(s); own += [s]; return own[state['n']]"))


MODULE = """
import os, re
os.system("echo importing")
MODE = os.environ.get("NOT_SET_HERE")
LATER = {}
NAMES = {"a": 1}
def load(): LATER.update(a=1)
def filled_later(s): return LATER.get(s)
def unset(s): return MODE
LIMIT = 3
WORD = re.compile("[a-z]+")
HOME = os.environ.get("HOME", "")
GROWN = [1]
GROWN.append(os.getpid())
def literal(s): return WORD.sub("", s)[:LIMIT] * NAMES.get(s, 1)
def from_the_machine(s): return s + HOME
def changed(s): return GROWN[-1]
def by_default(s, home=HOME): return home
"""


@pytest.mark.parametrize(
    "name", ["literal", "from_the_machine", "changed", "by_default", "filled_later", "unset"]
)
def test_an_imported_function_may_use_only_literals(tmp_path, name):
    """Each executor imports the module for itself, and may compute other values."""
    (tmp_path / "cleaning.py").write_text(MODULE)
    pickled = (
        pickle.GLOBAL + f"cleaning\n{name}\n".encode() + pickle.NONE + pickle.TUPLE2 + pickle.STOP
    )
    version = "{}.{}".format(*sys.version_info)
    description = describe(pickled, sys.executable, version, {"PYTHONPATH": str(tmp_path)})
    if name == "literal":
        check_compiles(description)
    else:
        with pytest.raises(Unsupported, match="which its module computes"):
            check_compiles(description)


@pytest.mark.parametrize(
    ("python", "reason"), [("/no/python", "No such file"), (sys.executable, "not Python 3.8")]
)
def test_without_the_python_that_pickled_it(python, reason):
    with pytest.raises(Unsupported, match=reason):
        check_compiles(describe(pickle.dumps((len, None)), python, "3.8", {}))
