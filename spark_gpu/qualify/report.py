"""What `spark-gpu qualify` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from spark_gpu.qualify.application import Application
from spark_gpu.qualify.operators import Verdict

_WHOLLY = "would run wholly on the device"
_PARTLY = "would run partly on the device"
_STAY = "would stay on Spark"
_NOT_SQL = "are not SQL, and would stay on Spark"
_MOST_REASONS = 20


def report(application: Application) -> Iterator[str]:
    times = dict.fromkeys((_WHOLLY, _PARTLY, _STAY, _NOT_SQL), 0)
    blockers: Counter[str] = Counter()
    for stage in application.stages.values():
        operators = application.operators_of(stage)
        times[_kind(operators)] += stage.milliseconds
        for verdict in operators or ():
            if verdict.reason:
                blockers[f"{verdict.operator}: {verdict.reason}"] += stage.milliseconds
    total = sum(times.values())

    yield f"Application {application.name!r}, Spark {application.version}"
    if not total:
        yield "The log has no task time, so there is nothing to move."
        return
    queries = [each for each in application.queries.values() if any(not v.reason for v in each)]
    whole = sum(not any(verdict.reason for verdict in each) for each in queries)
    least, most = (f"{ms / total:.0%}" for ms in (times[_WHOLLY], times[_WHOLLY] + times[_PARTLY]))
    share = least if least == most else f"Between {least} and {most}"
    yield f"{share} of the task time is in operators that would move to the device."
    yield f"Queries that would use the device: {len(queries):,}, and {whole:,} of them wholly."

    def row(milliseconds: int, text: str) -> str:
        return f"{milliseconds / 1000:>12,.1f} s {milliseconds / total:>5.0%}  {text}"

    yield f"\n{'task time':>14} share  in stages that"
    yield from (row(milliseconds, kind) for kind, milliseconds in times.items())
    if blockers:
        yield f"\n{'task time':>14} share  in stages held back by"
        ranked = sorted(blockers, key=lambda text: (-blockers[text], text))
        yield from (row(blockers[text], text) for text in ranked[:_MOST_REASONS])
        if len(ranked) > _MOST_REASONS:
            yield f"{'':>22}and {len(ranked) - _MOST_REASONS} more"
    yield (
        "\nA log shows operators and functions, but not types, so a few more may stay on Spark."
        "\nA run with spark.gpu.explainOnly=true gives the plugin's own verdicts."
    )


def _kind(operators: set[Verdict] | None) -> str:
    if operators is None:
        return _NOT_SQL
    staying = sum(bool(verdict.reason) for verdict in operators)
    return _WHOLLY if not staying else _STAY if staying == len(operators) else _PARTLY
