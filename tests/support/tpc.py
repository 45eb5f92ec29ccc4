"""TPC-H and TPC-DS for the tests. SPARK_GPU_DATA says where their tables are kept."""

import os
from pathlib import Path

from spark_gpu.bench.workload import QUERY_COUNTS, Workload, queries

DATA = Path(os.environ.get("SPARK_GPU_DATA", Path(__file__).resolve().parents[2] / ".data"))
TPCH_QUERIES = range(1, QUERY_COUNTS["tpch"] + 1)
TPCDS_QUERIES = range(1, QUERY_COUNTS["tpcds"] + 1)


def tpch(scale):
    return Workload("tpch", scale, DATA)


def tpcds(scale):
    return Workload("tpcds", scale, DATA)


def tpch_query(number):
    return queries("tpch", number)[f"q{number}"]


def small_tpch_query(number):
    """Below scale 1 no order is as large as query 18 asks, and an empty answer proves little."""
    return tpch_query(number).replace("> 313", "> 250")
