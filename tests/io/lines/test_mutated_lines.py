"""Damaged CSV and JSON under AddressSanitizer. SPARK_GPU_MUTATIONS says how many lines of each."""

import json
import os
from functools import partial
from random import Random

import pytest

from spark_gpu.io.csv.schema import csv_kernel
from spark_gpu.io.lines.device_parser import DeviceParser
from spark_gpu.plan.types import STRING
from tests.support import records
from tests.support.lines import OPTIONS, hadoop_lines, scan_lines, written
from tests.support.nested import struct_of
from tests.support.plans import call, run, select, source
from tests.support.sanitizers import sanitized_device
from tests.support.tables import device_batch
from tests.support.tasks import make_task

MUTATIONS = int(os.environ.get("SPARK_GPU_MUTATIONS", 1000))
AT_ONCE = 250


def is_json_object(line):
    try:
        return isinstance(json.loads(line.decode()), dict)
    except ValueError:
        return False


@pytest.mark.parametrize(("format", "depth"), [("csv", 0), ("json", 3)])
def test_mutated_lines(tmp_path, format, depth):
    random, accepted = Random(0), 0
    for _ in range(MUTATIONS // AT_ONCE):
        row = records.random_row(random, depth)
        make = partial(records.json_value if depth else records.csv_line, random, row, 0.02)
        path = written(tmp_path, records.random_lines(random, AT_ONCE, make, 1))
        columns = dict(zip(row.names, row.parts, strict=True))
        options = {"keeps_source": random.random() < 0.5, "trims_trailing": random.random() < 0.5}
        options["is_permissive"] = random.random() < 0.5
        scanned = scan_lines(
            sanitized_device("address"), format, path, columns, lambda _: 0, **options
        )
        accepted += len(scanned.rows)
        if format == "json":
            kept = set(hadoop_lines(path.read_bytes())) - set(scanned.refused)
            assert all(is_json_object(line) or not line.strip() for line in kept)
    assert 0 < accepted < MUTATIONS


def test_mutated_texts_of_from_csv():
    random, device, accepted = Random(0), sanitized_device("address"), 0
    for _ in range(MUTATIONS // AT_ONCE):
        row = records.random_row(random, 0)
        lines = records.random_lines(
            random, AT_ONCE, partial(records.csv_line, random, row, 0.02), 1
        )
        count = len(row.parts)
        options = {"fields": [*range(count), None], "required_fields": count, "is_permissive": True}
        task, type = make_task(device), struct_of(struct_of(*row.parts, STRING))
        parser = DeviceParser(task, csv_kernel(task, type, OPTIONS | options, makes_structs=True))
        texts = device_batch(device, [STRING], [(line,) for line in lines])
        accepted += sum(parsed.rows.rows for parsed in parser.parse(texts))
    assert 0 < accepted < MUTATIONS


def test_mutated_documents_and_paths():
    random, rows = Random(0), source([STRING, STRING])
    found, matches = select(rows, call("GetJsonObject", STRING, *rows.output)), 0

    def document():
        return f"[{records.json_value(random, records.random_type(random, 3), 0.02)}]"

    def path():
        return "$[*]" + "".join(
            random.choices(["[*]", "[1]", ".a", "['b']"], k=random.randrange(4))
        )

    for _ in range(MUTATIONS // AT_ONCE):
        documents = records.random_lines(random, AT_ONCE, document, 0.8)
        inputs = list(zip(documents, records.random_lines(random, AT_ONCE, path, 0.2), strict=True))
        answers = run(sanitized_device("address"), found, {rows: inputs}, jvm={"java": 17})
        matches += sum(answer is not None for (answer,) in answers)
    assert 0 < matches < MUTATIONS
