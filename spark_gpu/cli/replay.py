"""`spark-gpu replay`: runs captured tasks without Spark, checks their answers and times them."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from spark_gpu.cli.arguments import positive
from spark_gpu.device import DEVICE_NAMES, DeviceError, open_device
from spark_gpu.engine.capture.promises import operators_of
from spark_gpu.engine.capture.replay import Report, Stage, load_stages, replay
from spark_gpu.engine.capture.store import CaptureError
from spark_gpu.plan.operators import Fragment

_LINE = "{:<12} {:>5} {:>12} {:>10} {:>10}  {:<9}  {}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, help="what spark.gpu.capture.dir was set to")
    parser.add_argument("--device", choices=DEVICE_NAMES, default="auto")
    parser.add_argument("--repeat", type=positive, default=1, help="runs of each stage")


def run(arguments: argparse.Namespace) -> int:
    try:
        stages = load_stages(arguments.directory)
        device = open_device(arguments.device)
        print(f"Device: {device.name} ({device.description})")
        print(_LINE.format("stage", "tasks", "rows out", "first ms", "best ms", "answer", "plan"))
        reports = []
        for stage in stages:
            reports.append(replay(device, stage, arguments.repeat))
            _print_stage(stage, reports[-1])
    except (CaptureError, DeviceError) as error:
        print(f"spark-gpu: {error}", file=sys.stderr)
        return 2
    tasks = sum(len(stage.tasks) for stage in stages)
    different = sum(len(report.differences) for report in reports)
    unchecked = sum(len(report.unchecked.keys() - report.differences) for report in reports)
    print(
        f"{tasks - different - unchecked} same, {different} different, {unchecked} unchecked; "
        f"{1000 * sum(min(report.seconds) for report in reports):,.1f} ms at best"
    )
    return 1 if different else 0


def _print_stage(stage: Stage, report: Report) -> None:
    verdict = "DIFFERENT" if report.differences else "unchecked" if report.unchecked else "same"
    first, best = (f"{1000 * seconds:,.1f}" for seconds in (report.seconds[0], min(report.seconds)))
    figures = len(stage.tasks), f"{report.rows:,}", first, best
    print(_LINE.format(stage.name, *figures, verdict, _outline(stage.fragment)), flush=True)
    for path, message in (report.unchecked | report.differences).items():
        print(f"  {path.name}: {message}", flush=True)


def _outline(fragment: Fragment) -> str:
    names = [type(op).__name__ for op in operators_of(fragment.root)]
    if fragment.partitioning:
        names.insert(0, f"Shuffle({fragment.partitioning.kind})")
    return " ".join(reversed(names))
