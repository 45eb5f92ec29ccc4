"""Reads CSV that has one record on each line."""

from __future__ import annotations

from collections.abc import Iterator

from spark_gpu.columnar.batch import Batch
from spark_gpu.io.csv.headers import Headers
from spark_gpu.io.csv.schema import csv_kernel
from spark_gpu.io.fetch import Fetcher
from spark_gpu.io.lines.reader import check_filters, read_lines
from spark_gpu.io.lines.schema import check_types, row_of
from spark_gpu.plan.environment import Environment
from spark_gpu.plan.operators import Scan
from spark_gpu.runtime.task import Task


def check_csv(op: Scan, environment: Environment) -> None:
    check_types(row_of(op), op.options, environment)
    check_filters(op, environment)


def read_csv(op: Scan, task: Task, fetcher: Fetcher) -> Iterator[Batch]:
    headers = Headers(task.device, op.options, fetcher.splits)
    kernel = csv_kernel(task, row_of(op), op.options)
    return read_lines(op, task, fetcher, kernel, headers.parse_split)
