"""`spark-gpu jar`: standard output holds the path alone, for use in `$(...)`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from spark_gpu.jar import BuildError, build_jar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--source", type=Path, help="build this copy of jvm-bridge/src")
    parser.add_argument("--strict", action="store_true", help="fail on compiler warnings")


def run(arguments: argparse.Namespace) -> int:
    try:
        print(build_jar(arguments.source, strict=arguments.strict))
    except BuildError as error:
        print(f"spark-gpu: {error}", file=sys.stderr)
        return 1
    return 0
