"""Joins the plans of a log to its tasks. Spark times stages, so a stage is the unit."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from spark_gpu.qualify.event_log import Event, EventLog, LogError
from spark_gpu.qualify.operators import Judge, Verdict

_RUNS_APART = re.compile(r"(Gpu)?(Broadcast|Shuffle)?Exchange|Subquery\w*")
_SHUFFLE_WRITE_METRICS = {"shuffle bytes written", "shuffle records written", "shuffle write time"}


@dataclass
class Stage:
    milliseconds: int = 0
    metrics: set[int] = field(default_factory=set)
    """The accumulators that its tasks updated, each of which belongs to one plan node."""


class Application:
    def __init__(self) -> None:
        self.name = self.version = "unknown"
        self.stages: defaultdict[int, Stage] = defaultdict(Stage)
        self.queries: dict[int, list[Verdict]] = {}
        """The operators of each query's last plan."""
        self._run_together: dict[int, list[Verdict]] = {}

    @staticmethod
    def of(log: EventLog) -> Application:
        application = Application()
        for event in log:
            try:
                application._add(event)
            except (AttributeError, KeyError, TypeError) as error:
                raise LogError(
                    f"{log.path} is damaged: a {event['Event']} is not as Spark writes it "
                    f"({error!r})."
                ) from error
        return application

    def _add(self, event: Event) -> None:
        match event["Event"].rpartition("SparkListener")[2]:
            case "LogStart":
                self.version = event["Spark Version"]
            case "ApplicationStart":
                self.name = event["App Name"]
            case "SQLExecutionStart" | "SQLAdaptiveExecutionUpdate":
                judge = Judge(event.get("physicalPlanDescription", ""))
                self.queries[event["executionId"]] = self._visit(event["sparkPlanInfo"], judge, [])
            case "TaskEnd":
                stage = self.stages[event["Stage ID"]]
                stage.milliseconds += (event.get("Task Metrics") or {}).get("Executor Run Time", 0)
                stage.metrics.update(each["ID"] for each in event["Task Info"]["Accumulables"])

    def operators_of(self, stage: Stage) -> set[Verdict] | None:
        """None for a stage outside SQL."""
        parts = [self._run_together[id] for id in stage.metrics if id in self._run_together]
        return {verdict for part in parts for verdict in part} if parts else None

    def _visit(self, node: Mapping[str, Any], judge: Judge, part: list[Verdict]) -> list[Verdict]:
        """Adds the node to `part`, the operators of its tasks. Gives all at and below it."""
        name = node["nodeName"]
        if name == "EmptyRelation":  # Below it lies the logical plan that need not run.
            return []
        if _RUNS_APART.fullmatch(name):
            part = []
        found = [verdict] if (verdict := judge.verdict(node)) else []
        part += found
        for metric in node["metrics"]:
            # A shuffle's other metrics are updated by the stages that read it.
            is_read = name.endswith("Exchange") and metric["name"] not in _SHUFFLE_WRITE_METRICS
            self._run_together[metric["accumulatorId"]] = [] if is_read else part
        is_cache = verdict is not None and verdict.operator in ("InMemoryTableScan", "Scan")
        for child in node["children"]:
            found = found + self._visit(child, judge, [] if is_cache else part)
        return found
