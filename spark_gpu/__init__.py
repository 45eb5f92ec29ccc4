"""Run unchanged Spark SQL jobs on a GPU. Only the names in `__all__` are public."""

from spark_gpu.notebook.comparison import compare
from spark_gpu.notebook.magic import load_ipython_extension
from spark_gpu.notebook.outline import explain
from spark_gpu.session import configure

__version__ = "0.1.0"
__all__ = ["__version__", "compare", "configure", "explain", "load_ipython_extension"]
