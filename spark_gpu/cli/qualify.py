"""`spark-gpu qualify`: how much of a run on plain Spark would move to the device."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from spark_gpu.qualify.application import Application
from spark_gpu.qualify.event_log import EventLog, LogError
from spark_gpu.qualify.report import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", metavar="EVENT_LOG", help="a local file, or a rolled log's folder")


def run(arguments: argparse.Namespace) -> int:
    try:
        log = EventLog(_local(arguments.log))
        application = Application.of(log)
    except LogError as error:
        print(f"spark-gpu: {error}", file=sys.stderr)
        return 1
    for gap in log.gaps:
        print(f"Warning: {gap} The figures cover only what is there.")
    print("\n".join(report(application)))
    return 0


def _local(address: str) -> Path:
    path = address.removeprefix("file://").removeprefix("file:")
    if "://" in path:
        raise LogError(f"{address} is not a local path. Copy the log to this machine first.")
    return Path(path)
