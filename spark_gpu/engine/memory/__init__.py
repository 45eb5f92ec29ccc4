"""One worker's memory, and each task's part in it. docs/memory.md gives the rules."""

from spark_gpu.engine.memory.allowance import Allowance
from spark_gpu.engine.memory.budget import Budget

__all__ = ["Allowance", "Budget"]
