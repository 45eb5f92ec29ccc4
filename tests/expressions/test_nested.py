"""Arrays, structs and maps on every device. integration/sql compares them with Spark."""

from functools import cmp_to_key
from random import Random

import pytest

from spark_gpu.memory import Allowance, Budget
from spark_gpu.plan.operators import Aggregate, AggregateCall, Generate
from spark_gpu.plan.types import (
    BOOLEAN,
    DOUBLE,
    INTEGER,
    LONG,
    STRING,
    DataType,
    array_of,
    decimal,
    map_of,
)
from spark_gpu.runtime.task import RowError
from tests.support.nested import decode, encode, order, random_nested, struct_of
from tests.support.plans import attribute, call, result_batches, run, select, source, task_for
from tests.support.tables import arrow_rows, literal

INTEGERS, STRINGS = array_of(INTEGER), array_of(STRING)
KEY = struct_of(DOUBLE, STRINGS, decimal(38, 0))
LOOKUP = map_of(STRING, INTEGER)


def table_of(*types, rows=300):
    """An input, its rows as Python values, and the tables that `run` takes."""
    random, table = Random(0), source(types)
    values = [[random_nested(random, type) for type in types] for _ in range(rows)]
    return table, values, {table: [tuple(map(encode, types, row)) for row in values]}


def results(device, plan, tables):
    types = [column.type for column in plan.output]
    return [list(map(decode, types, row)) for row in run(device, plan, tables)]


def function(result, *types):
    """A lambda that gives `result(*variables)`."""
    variables = [call("NamedLambdaVariable", type, id=attribute(type).id) for type in types]
    body = result(*variables)
    return call("LambdaFunction", body.type, body, *variables)


def test_functions_of_arrays(device):
    table, values, tables = table_of(STRINGS, STRINGS)
    left, right = table.output
    two, dash = literal(INTEGER, 2), literal(STRING, b"-")
    length = function(lambda text: call("OctetLength", INTEGER, text), STRING)
    expectations = {
        call("Concat", STRINGS, left, right): lambda a, b: a + b,
        call("ArrayUnion", STRINGS, left, right): lambda a, b: list(dict.fromkeys(a + b)),
        call("ArrayExcept", STRINGS, left, right): lambda a, b: [
            text for text in dict.fromkeys(a) if text not in b
        ],
        call("SortArray", STRINGS, left, literal(BOOLEAN, True)): lambda a, b: sorted(
            a, key=cmp_to_key(order)
        ),
        call("Slice", STRINGS, left, two, two): lambda a, b: a[1:3],
        call("ArrayJoin", STRING, left, dash): lambda a, b: b"-".join(
            text for text in a if text is not None
        ),
        call("ArrayTransform", INTEGERS, left, length): lambda a, b: [
            None if text is None else len(text) for text in a
        ],
    }
    found = results(device, select(table, *expectations), tables)
    for (a, b), row in zip(values, found, strict=True):
        if a is None:
            assert row == [None] * len(row)
        elif b is not None:
            assert row == [expected(a, b) for expected in expectations.values()]


def test_order_and_equality_are_sparks(device):
    table, values, tables = table_of(KEY, KEY, rows=1000)
    left, right = table.output
    ordered = [call("OrderedBytes", DataType("binary"), side) for side in table.output]
    hashed = [call("Murmur3Hash", INTEGER, side, seed=42) for side in table.output]
    tests = [call(name, BOOLEAN, left, right) for name in ("LessThan", "EqualTo")]
    found = run(device, select(table, *tests, *ordered, *hashed), tables)
    pairs = [(order(*row), got) for row, got in zip(values, found, strict=True) if None not in row]
    assert {sign for sign, _ in pairs} == {-1, 0, 1}
    for sign, (less, equal, a, b, hash_a, hash_b) in pairs:
        assert (less, equal) == (a < b, a == b) == (sign < 0, sign == 0)
        assert hash_a == hash_b or not equal


def test_equal_keys_with_different_bytes_are_one_group(device):
    table = source([array_of(DOUBLE)])
    keys = [[0.0], [-0.0], [float("nan")], [-float("nan")], [None], [], None] * 50
    counting = AggregateCall(function=call("Count", LONG), buffer=(attribute(LONG),))
    (key,) = table.output
    plan = Aggregate(
        output=(key, *counting.buffer), child=table, keys=(key.reference(),), calls=(counting,)
    )
    groups = run(device, plan, {table: [(encode(key.type, each),) for each in keys]})
    assert sorted(count for _, count in groups) == [50, 50, 50, 100, 100]


def test_a_repeated_map_key_fails_unless_the_last_wins(device):
    table = source([STRINGS, INTEGERS])
    rows = [([b"a", b"b"], [1, None]), ([b"a", b"b", b"a"], [1, 2, 3])]
    tables = {table: [(encode(STRINGS, keys), encode(INTEGERS, values)) for keys, values in rows]}
    plan = select(table, call("MapFromArrays", LOOKUP, *table.output))
    with pytest.raises(RowError):
        run(device, plan, tables)
    found = run(device, plan, tables, settings={"spark.sql.mapKeyDedupPolicy": "LAST_WIN"})
    assert [decode(LOOKUP, row[0]) for row in found] == [
        [[b"a", b"b"], [1, None]],
        [[b"a", b"b"], [3, 2]],
    ]


def test_outer_explode_keeps_order_and_empty_rows(device):
    table, values, tables = table_of(INTEGER, STRINGS, rows=700)
    number, texts = table.output
    plan = Generate(
        output=(number, attribute(INTEGER), attribute(STRING)),
        child=table,
        generator=call("PosExplode", array_of(struct_of(INTEGER, STRING)), texts),
        kept=(number,),
        outer=True,
    )
    assert run(device, plan, tables) == [
        (kept, *pair)
        for kept, array in values
        for pair in (enumerate(array) if array else [(None, None)])
    ]


def test_rows_that_make_long_arrays_come_a_few_at_a_time(device, monkeypatch):
    monkeypatch.setattr(device, "batch_bytes", device.batch_rows)
    table, longest = source([INTEGER]), device.batch_rows // 4
    lengths = [longest // 8] * 20 + [longest, 1]
    numbers = call("Sequence", INTEGERS, literal(INTEGER, 1), *table.output)
    plan = select(table, call("ArrayMax", INTEGER, numbers))
    batches = list(result_batches(plan, task_for(device, {table: [(n,) for n in lengths]})))
    assert len(batches) > 2
    assert [row[0] for batch in batches for row in arrow_rows(batch)] == lengths


def test_the_turns_of_a_lambda_reuse_their_memory(device):
    """The longest row's totals come to 40 MB. Some turns keep the total, and some shorten it."""
    table = source([STRINGS])
    words = [b"%d," % at * 9 for at in range(1500)]
    lists = [words, [b"", *words[:99], b"-", b"", *words[:70]], [], words[:2]]

    def merge(total, word):
        def is_word(text):
            return call("EqualTo", BOOLEAN, word, literal(STRING, text))

        tail = call("Substring", STRING, total, literal(INTEGER, 5), literal(INTEGER, 2**31 - 1))
        longer = call("If", STRING, is_word(b"-"), tail, call("Concat", STRING, total, word))
        return call("If", STRING, is_word(b""), total, longer)

    steps = function(merge, STRING, STRING), function(lambda total: total, STRING)
    joined = call("ArrayAggregate", STRING, table.output[0], literal(STRING, b""), *steps)
    budget, tables = Budget(), {table: [(encode(STRINGS, each),) for each in lists]}
    expected = [b"".join(words), b"".join(words[:99])[4:] + b"".join(words[:70])]
    expected += [b"", b"".join(words[:2])]
    result = run(device, select(table, joined), tables, memory=Allowance(budget))
    assert result == [(text,) for text in expected]
    assert budget.device.peak < 8 << 20
