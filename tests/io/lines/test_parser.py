"""Spark's rows take their lines' places, and neither wide rows nor large values break a budget."""

from random import Random

import pytest

from spark_gpu.io.lines import parser
from spark_gpu.memory import Allowance, Budget
from spark_gpu.plan.types import LONG, STRING, array_of
from tests.support.lines import scan_lines, written
from tests.support.nested import struct_of

BUDGET = 4 << 20


@pytest.mark.parametrize("share", [0.01, 0.5, 1])
def test_rows_stay_in_the_order_of_their_lines(device, tmp_path, monkeypatch, share):
    """A refused line gives as many rows as it has letters after the first."""
    monkeypatch.setattr(parser, "_MOST_LINES", 700)
    random = Random(1)
    odd = ["", "x", "xx", "xxxxx"]
    lines = [random.choice(odd) if random.random() < share else str(n) for n in range(5000)]
    scanned = scan_lines(
        device, "csv", written(tmp_path, lines), {"n": LONG}, lambda line: len(line) - 1
    )
    expected = [[(int(line),)] if line.isdigit() else [(None,)] * (len(line) - 1) for line in lines]
    assert scanned.rows == [row for rows in expected for row in rows]
    assert scanned.refused == [line.encode() for line in lines if "x" in line]
    assert scanned.metrics["sparkRows"] == scanned.rows.count((None,))


@pytest.mark.parametrize(
    ("columns", "line"),
    [
        ({f"c{n}": LONG for n in range(200)}, "{}"),
        ({"a": array_of(struct_of(*[LONG] * 100))}, '{"a": [{}, {}, {}, {}]}'),
    ],
    ids=["columns", "arena"],
)
def test_rows_far_larger_than_their_lines_come_in_pieces(device, tmp_path, columns, line):
    memory = Allowance(Budget(BUDGET))
    scanned = scan_lines(device, "json", written(tmp_path, [line] * 600), columns, memory=memory)
    assert len(scanned.rows) == 600 and len(set(scanned.rows)) == 1 and not scanned.refused
    for batch in scanned.batches:
        held = {id(b): b for column in batch.columns for b in (column.values, *column.heaps)}
        assert sum(buffer.nbytes for buffer in held.values()) <= BUDGET // 4


def test_lines_of_any_length_keep_their_text(device, tmp_path):
    """A GPU's block stages all its lines, or some waves' worth, or none."""
    sizes = [3] * 200 + [500] * 200 + [2000] * 70 + [50_000, 3]
    texts = [(b"%d;" % at * size)[:size] for at, size in enumerate(sizes)]
    scanned = scan_lines(device, "csv", written(tmp_path, texts), {"value": STRING})
    assert scanned.rows == [(text,) for text in texts]
