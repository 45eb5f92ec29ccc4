"""Runs captured tasks again, stage by stage."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from spark_gpu.device.base import Buffer, Device
from spark_gpu.engine.capture.compare import Answer, Difference, Unchecked, compare
from spark_gpu.engine.capture.inputs import SavedInputs
from spark_gpu.engine.capture.promises import operators_of
from spark_gpu.engine.capture.store import MANIFEST_SUFFIX, Capture, CaptureError, read_batches
from spark_gpu.engine.capture.tables import answer_batches, packed, types_of
from spark_gpu.engine.packing import block_rows
from spark_gpu.engine.run import run_fragment
from spark_gpu.engine.task import Broadcasts, Memo, RowError, Task
from spark_gpu.plan.operators import Broadcast, Fragment, Input, Scan
from spark_gpu.plan.parse import parse_fragment


@dataclass(frozen=True)
class Stage:
    """The captured tasks of one fragment."""

    name: str
    fragment: Fragment
    tasks: Mapping[Path, Capture]
    """By the path of the manifest."""


@dataclass
class Report:
    rows: int = 0
    seconds: list[float] = field(default_factory=list)
    """For each run, summed over the tasks. The first includes compiling."""
    differences: dict[Path, str] = field(default_factory=dict)
    unchecked: dict[Path, str] = field(default_factory=dict)


def load_stages(directory: Path) -> list[Stage]:
    """Checks every file first, so that a damaged capture is never taken for a wrong answer."""
    by_fragment: defaultdict[Path, dict[Path, Capture]] = defaultdict(dict)
    for path in sorted(directory.rglob("*" + MANIFEST_SUFFIX)):
        capture = Capture.read(path)
        by_fragment[path.parent / capture.fragment][path] = capture
    if not by_fragment:
        raise CaptureError(
            f"There are no captures in {directory}. Run a query with spark.gpu.capture.dir set."
        )
    return [Stage(path.stem, _fragment(path), tasks) for path, tasks in by_fragment.items()]


def _fragment(path: Path) -> Fragment:
    try:
        return parse_fragment(json.loads(path.read_bytes()))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise CaptureError(
            f"{path} is a plan that this spark-gpu cannot read: {error!r}"
        ) from error


def replay(device: Device, stage: Stage, repeat: int = 1) -> Report:
    """Tasks run one at a time, and share kernels and broadcast tables as on an executor."""
    fragment, report, memo = stage.fragment, Report(), Memo()
    slots = [str(op.slot) for op in operators_of(fragment.root) if isinstance(op, Broadcast)]
    for _ in range(repeat):
        # Two applications may give different broadcasts one id, but never one file.
        broadcasts: defaultdict[tuple[str, ...], Broadcasts] = defaultdict(Broadcasts)
        report.seconds.append(0.0)
        report.rows = 0
        for path, capture in stage.tasks.items():
            recorded = _recorded_answer(path.parent, capture)
            inputs = _inputs(device, fragment, path.parent, capture)
            shared = broadcasts[tuple(capture.inputs[slot] for slot in slots)]
            task = Task(device, inputs, fragment.settings, memo, shared)
            report.rows += _rows(recorded)
            try:
                replayed, seconds = _run(fragment, task, recorded)
                report.seconds[-1] += seconds
                compare(device, fragment, recorded, replayed)
            except (Difference, CaptureError) as difference:
                report.differences.setdefault(path, str(difference))
            except Unchecked as reason:
                report.unchecked[path] = str(reason)
    return report


def _rows(answer: Answer) -> int:
    return sum(batch.num_rows for batch in answer.batches)


def _recorded_answer(directory: Path, capture: Capture) -> Answer:
    batches = list(read_batches(directory / capture.answer))
    if capture.error is None:
        return Answer(capture.outcome, batches)
    [row] = read_batches(directory / capture.error["row"])
    return Answer(capture.outcome, batches, capture.error["expression"], row)


def _inputs(device: Device, fragment: Fragment, directory: Path, capture: Capture) -> SavedInputs:
    feeds: dict[str, list[Any]] = {
        key: list(read_batches(directory / name)) for key, name in capture.inputs.items()
    }
    parameters = dict(capture.parameters)
    for op in operators_of(fragment.root):
        match op:
            case Broadcast(slot=slot) | Input(slot=slot, format="packed"):
                batches = feeds.get(str(slot), ())
                feeds[str(slot)] = [packed(device, types_of(op), batch) for batch in batches]
            case Scan(slot=slot):
                saved = parameters[str(slot)]
                splits = [s | {"path": str(directory / s["path"])} for s in saved["splits"]]
                parameters[str(slot)] = saved | {"splits": splits}
    return SavedInputs(capture.partition, parameters, feeds)


def _run(fragment: Fragment, task: Task, recorded: Answer) -> tuple[Answer, float]:
    """Times what the worker does: from inputs in host memory to results in host memory."""
    device = task.device
    wanted = _rows(recorded) if recorded.outcome == "stopped" else None
    results: list[pa.RecordBatch | memoryview] = []
    rows, failure = 0, None
    start = time.perf_counter()
    try:
        with closing(run_fragment(fragment, task)) as stream:
            for result in stream:
                results.append(device.download(result) if isinstance(result, Buffer) else result)
                if wanted is not None:
                    rows += _result_rows(results[-1])
                    if rows >= wanted:
                        break
    except RowError as error:
        failure = error
    seconds = time.perf_counter() - start
    types = types_of(fragment.root)
    batches = [batch for result in results for batch in answer_batches(device, types, result)]
    if failure is None:
        return Answer("finished", batches), seconds
    return Answer("row_error", batches, failure.expression_id, failure.row), seconds


def _result_rows(result: pa.RecordBatch | memoryview) -> int:
    return int(block_rows(result).sum() if isinstance(result, memoryview) else result.num_rows)
