"""What the JSON kernel reads itself, and what it leaves to Spark."""

import json

import pytest

from spark_gpu.plan.types import INTEGER, LONG, STRING, array_of, map_of
from tests.support.lines import scan_lines, written
from tests.support.nested import encode, struct_of


def read(device, folder, lines, columns, **options):
    return scan_lines(device, "json", written(folder, lines), columns, lambda _: 0, **options)


def test_members_in_any_order(device, tmp_path):
    lines = [
        ' { "b" : "\\u00e9\\n\\ud83d\\ude42", "c": [{"a": 9}], "a": -1 } ',
        '{"a":null}',
        " ",
        "{}",
    ]
    scanned = read(device, tmp_path, lines, {"a": LONG, "b": STRING})
    assert scanned.rows == [(-1, "é\n🙂".encode()), (None, None), (None, None)]
    assert not scanned.refused


def test_many_columns_with_similar_names(device, tmp_path):
    names = [f"feature_{n:04}_value" for n in range(300)]
    line = json.dumps({name: n if n % 3 else None for n, name in reversed(list(enumerate(names)))})
    scanned = read(device, tmp_path, [line], dict.fromkeys(names, INTEGER))
    assert scanned.rows == [tuple(n if n % 3 else None for n in range(300))]


def test_nested_values(device, tmp_path):
    type = array_of(struct_of(map_of(STRING, array_of(INTEGER)), STRING))
    line = '{"a": [{"1": "x", "0": {"k": [1, null], "\\t": null, "e": []}}, null, {}]}'
    value = [[[[b"k", b"\t", b"e"], [[1, None], None, []]], b"x"], None, [None, None]]
    assert read(device, tmp_path, [line], {"a": type}).rows == [(encode(type, value),)]


@pytest.mark.parametrize(
    ("keeps_source", "text"), [(True, b'{"b": [1.50, true]}'), (False, b'{"b":[1.5,true]}')]
)
def test_any_value_can_be_read_as_a_string(device, tmp_path, keeps_source, text):
    lines = ['{"a": {"b": [1.50, true]}}']
    assert read(device, tmp_path, lines, {"a": STRING}, keeps_source=keeps_source).rows == [(text,)]


def test_a_value_larger_than_its_first_room(device, tmp_path):
    type, items = array_of(struct_of(LONG, STRING)), range(5000)
    line = json.dumps({"a": [{"1": "x", "0": n} for n in items]})
    value = encode(type, [[n, b"x"] for n in items])
    assert read(device, tmp_path, [line], {"a": type}).rows == [(value,)]


def test_lines_that_are_left_to_spark(device, tmp_path):
    lines = r"""[{"a":1}] null {"a":1}{} {"a":1,} {'a':1} {"a":01} {"a":1.0} {"a":"1"}
        {"a":null,"a":1} {"\u0061":1} {"c":{"\ud83d":1}} {"c":[1}} {"c":"\x"} {"c":tru}
        {"m":[]} {"m":{"k":"\ud83d"}}"""
    lines = [
        *map(str.encode, lines.split()),
        b'{"c":"\xff"}',
        b'{"c":%s%s}' % (b"[" * 70, b"]" * 70),
    ]
    scanned = read(device, tmp_path, lines, {"a": LONG, "m": map_of(STRING, STRING)})
    assert (scanned.rows, scanned.refused) == ([], lines)
