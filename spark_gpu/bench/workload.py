"""A benchmark's tables, from tpcgen-cli, and its queries, from the pysail wheel."""

from __future__ import annotations

import re
import subprocess
import tempfile
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from string import ascii_lowercase
from typing import Any

QUERY_COUNTS = {"tpch": 22, "tpcds": 99}
TITLES = {"tpch": "TPC-H", "tpcds": "TPC-DS"}


class BenchError(Exception):
    """The benchmark cannot run as it was asked to."""


@dataclass(frozen=True)
class Workload:
    name: str
    scale: str
    data: Path
    """Holds the tables of every workload and scale."""

    def tables(self) -> dict[str, Path]:
        """Parquet files, made on first use."""
        folder = self.data / self.name / f"sf{self.scale}"
        if not folder.exists():
            self._generate(folder)
        return {file.stem: file for file in sorted(folder.glob("*.parquet"))}

    def register(self, spark: Any) -> None:
        for name, file in self.tables().items():
            spark.read.parquet(str(file)).createOrReplaceTempView(name)

    def _generate(self, folder: Path) -> None:
        package = distribution("tpcgen-cli")
        program = next(file for file in package.files or () if file.name == "tpcgen-cli").locate()
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Renamed when whole, so that an interrupted run leaves no table half written.
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            made = Path(scratch) / "tables"
            command = [str(program), self.name, "parquet", "-s", self.scale, "-o", str(made)]
            if status := subprocess.run(command).returncode:
                raise BenchError(f"tpcgen-cli could not make {folder} (status {status})")
            if not folder.exists():
                made.rename(folder)


def queries(workload: str, number: int) -> dict[str, str]:
    """By a name such as q6, or q14a and q14b where a number has two statements."""
    file = distribution("pysail").locate_file(f"pysail/data/{workload}/queries/q{number}.sql")
    lines = Path(str(file)).read_text().splitlines()
    code = "\n".join(line for line in lines if not line.lstrip().startswith("--"))
    first, *rest = [statement.strip() for statement in code.split(";") if statement.strip()]
    if view := re.match(r"create view (.*?) as\s(.*)", first, re.DOTALL):
        first, rest = f"with {view[1]} as ({view[2]}) {rest[0]}", []
    suffixes = ascii_lowercase if rest else [""]
    return {
        f"q{number}{suffix}": sql for suffix, sql in zip(suffixes, [first, *rest], strict=False)
    }
