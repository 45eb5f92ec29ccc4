"""Tasks that are fed from Python values in place of Spark."""

from dataclasses import dataclass, field

from spark_gpu.engine.memory import Allowance
from spark_gpu.engine.task import Task

new_allowance = Allowance
"""The option --short-memory replaces it."""


@dataclass
class FakeInputs:
    """`slots` holds, by slot, a Scan's or Range's parameters, Arrow batches or packed chunks."""

    slots: dict = field(default_factory=dict)
    partition: int = 0

    def parameters(self, slot):
        return self.slots[slot]

    def arrow(self, slot):
        yield from self.slots[slot]

    def packed(self, slot):
        yield from map(memoryview, self.slots[slot])


def make_task(device, slots=None, partition=0, **fields):
    return Task(device, FakeInputs(slots or {}, partition), **{"memory": new_allowance()} | fields)
