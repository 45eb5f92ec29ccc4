"""Every lane jumps to the draws that one generator would give its rows."""

from spark_gpu.plan.operators import Sample
from spark_gpu.plan.types import LONG
from tests.support.plans import result_batches, source, task_for
from tests.support.tables import arrow_rows


def draws(state):
    def bits(count):
        nonlocal state
        state ^= state << 21 & 2**64 - 1
        state ^= state >> 35
        state ^= state << 4 & 2**64 - 1
        return state % 2**count

    while True:
        yield bits(26) << 27 | bits(27)


def test_draws_go_on_from_batch_to_batch(device):
    rows, table, kept = source([LONG]), list(zip(range(3000))), range(2**51, 2**52)
    sample = Sample(output=rows.output, child=rows, slot=1, lowest=kept.start, limit=kept.stop)
    task = task_for(device, {rows: table}, batch_rows=700)
    task.inputs.slots[1] = {"seed": -12345}
    found = [row for batch in result_batches(sample, task) for row in arrow_rows(batch)]
    assert found == [
        row for row, draw in zip(table, draws(2**64 - 12345), strict=False) if draw in kept
    ]
