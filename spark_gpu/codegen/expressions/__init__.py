"""One module for each family of expressions. Importing it declares its handlers."""

from spark_gpu.codegen.expressions import leaves, logic

__all__ = ["leaves", "logic"]
