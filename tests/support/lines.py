"""Scans CSV, JSON and text, with a stand-in for Spark that records what it is asked to parse."""

import re
import struct
import zlib
from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from spark_gpu.columnar.arrow import arrow_type
from spark_gpu.io.scan import scan
from spark_gpu.memory import Allowance
from spark_gpu.plan.operators import Scan
from spark_gpu.runtime.task import Task
from tests.support.parquet import Scanned, attributes, split_of
from tests.support.tables import device_rows
from tests.support.tasks import environment

_UTC = b64encode(zlib.compress(struct.pack("<iiqii", 1, 0, -(1 << 60), 0, 0))).decode()
OPTIONS = {
    "splits_lines": True,
    "inflates_gzip": True,
    "compressed_suffixes": [".gz"],
    "time_zone": _UTC,
    "time_patterns": [None] * 3,
    "corrupt_column": "_corrupt_record",
    "keeps_source": True,
    "most_fields": 20480,
    "most_characters": None,
    "header": False,
    "delimiter": ord(","),
    "quote": ord('"'),
    "escape": ord("\\"),
    "comment": None,
    "trims_leading": False,
    "trims_trailing": False,
    "is_utf8": True,
    "null_value": "",
    "empty_value": "",
    "nan": "NaN",
    "infinity": "Inf",
    "negative_infinity": "-Inf",
}


def hadoop_lines(data, start=0, length=None):
    """The lines of a split, by the rule that the docstring of io/lines/chunks.py states."""
    end = len(data) if length is None else start + length
    found = re.finditer(rb"(?!\Z)(?:\A\xef\xbb\xbf)?([^\r\n]*)(\r\n?|\n|\Z)", data)
    own = (line for line in found if (line.start() > start or not start) and line.start() <= end)
    return [line[1] for line in own if line[1] or line[2]]


@dataclass
class ScannedLines(Scanned):
    """For each line that it is sent, this parser gives `answer(line)` rows of nulls."""

    types: list = field(default_factory=list)
    answer: object = lambda line: 1
    refused: list = field(default_factory=list)
    first_records: list = field(default_factory=list)

    def reread(self, slot, split, start, length):
        self.handed_back.append((split, start, length))
        path = Path(self.splits[split]["name"])
        if path.suffix == ".gz":
            lines = hadoop_lines(zlib.decompress(path.read_bytes(), wbits=31))
        else:
            lines = hadoop_lines(path.read_bytes(), start, length)
        return iter([pa.record_batch([pa.array(lines, pa.binary())], ["line"])] * bool(lines))

    def parse(self, slot, request):
        assert request.first_number == len(self.refused)
        lines = request.lines.column(0).to_pylist()
        self.refused += lines
        self.first_records += lines[: request.starts_split]
        numbers = [
            n
            for n, line in enumerate(lines, request.first_number)
            for _ in range(self.answer(line))
        ]
        for some in filter(None, [numbers[:3], numbers[3:]]):
            columns = [pa.nulls(len(some), arrow_type(type)) for type in self.types]
            columns += [pa.array(some), pa.array([False] * len(some))]
            yield pa.record_batch(columns, [""] * len(columns))


def scan_lines(device, format, source, columns, answer=lambda line: 1, memory=None, **options):
    """`source` is a path or some splits, and `columns` has types by name."""
    splits = source if isinstance(source, list) else [split_of(source)]
    result = ScannedLines(splits, types=list(columns.values()), answer=answer)
    fields = {"fields": list(range(len(columns))), "required_fields": len(columns)}
    options = OPTIONS | fields | options | {"columns": [{"name": name} for name in columns]}
    op = Scan(
        output=attributes(columns), slot=0, parser_slot=1, file_format=format, options=options
    )
    task = Task(device, result, environment(jvm={"java": 17}), memory=memory or Allowance())
    result.batches = list(scan(op, task))
    result.rows = device_rows(device, result.types, *result.batches)
    result.metrics = task.metrics[op.id]
    return result


def written(folder, lines, name="lines"):
    path = folder / name
    path.write_bytes(
        b"\n".join(line if isinstance(line, bytes) else line.encode() for line in lines)
    )
    return path
