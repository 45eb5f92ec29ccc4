"""One worker's memory, and each task's part in it. docs/memory.md gives the rules."""

from spark_gpu.engine.memory.allowance import Allowance
from spark_gpu.engine.memory.budget import Budget
from spark_gpu.engine.memory.disk import Disk
from spark_gpu.engine.memory.pool import Lease, Pool

__all__ = ["Allowance", "Budget", "Disk", "Lease", "Pool"]
