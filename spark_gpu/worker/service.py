"""The calls that the bridge makes. py4j runs those of one connection on one thread."""

from __future__ import annotations

import json
import logging
import threading
import traceback
from collections.abc import Callable, Generator
from functools import wraps
from itertools import pairwise
from pathlib import Path
from typing import Any, ParamSpec

from spark_gpu.codegen.support import reason_against
from spark_gpu.device import Device
from spark_gpu.engine.capture import record
from spark_gpu.engine.run import run_fragment
from spark_gpu.engine.task import Broadcasts, Task
from spark_gpu.plan.parse import parse_fragment
from spark_gpu.worker.channel import Channel, TaskInputs
from spark_gpu.worker.results import Reply, replies
from spark_gpu.worker.stages import Stages

P = ParamSpec("P")
_log = logging.getLogger(__name__)


def _remote(method: Callable[P, Reply]) -> Callable[P, str]:
    """Replies are JSON, and so is a failure."""

    @wraps(method)
    def answer(*arguments: P.args, **keywords: P.kwargs) -> str:
        try:
            return json.dumps(method(*arguments, **keywords), default=int)
        except Exception as error:
            return json.dumps({"error": f"{_headline(error)}\n{traceback.format_exc()}"})

    return answer


class _Connection(threading.local):
    channel: Channel | None = None
    run: tuple[Task, Generator[Reply, None, None]] | None = None


class Service:
    def __init__(
        self, device: Device | None, local_dir: Path, callbacks: Callable[[], Any]
    ) -> None:
        self._device = device
        self._local_dir = local_dir
        self._callbacks = callbacks
        self._stages = Stages()
        self._broadcasts = Broadcasts()
        self._connection = _Connection()

    @_remote
    def reserve(self, index: int, size: int) -> Reply:
        self._channel().segment(index).reserve(size)
        return {}

    @_remote
    def check(self, boundaries: str) -> Reply:
        memory = self._channel().main.memory
        texts = [bytes(memory[start:end]) for start, end in pairwise(json.loads(boundaries))]
        return {"reasons": [_reason(text) for text in texts]}

    @_remote
    def start(self, key: str, partition: int, parameters: str, capture_dir: str) -> Reply:
        """Runs as far as the first result."""
        if self._device is None:
            raise RuntimeError("the driver's worker has no device")
        channel = self._channel()
        stage = self._stages.get(key, channel.fragment_json)
        inputs = TaskInputs(channel, partition, json.loads(parameters))
        task = Task(self._device, inputs, stage.fragment.settings, stage.memo, self._broadcasts)
        if capture_dir:
            results = record(capture_dir, stage.text, stage.fragment, task)
        else:
            results = run_fragment(stage.fragment, task)
        self._connection.run = task, replies(results, stage.fragment, task, channel.main)
        return self._advance()

    @_remote
    def advance(self) -> Reply:
        return self._advance()

    @_remote
    def stop(self) -> Reply:
        return self._stop()

    @_remote
    def release(self, keys: str) -> Reply:
        before = len(self._broadcasts)
        for key in json.loads(keys):
            self._broadcasts.release(key)
        return {"freed": before - len(self._broadcasts), "held": len(self._broadcasts)}

    def _advance(self) -> Reply:
        assert self._connection.run is not None
        reply = next(self._connection.run[1], None)
        return self._stop() if reply is None else reply

    def _stop(self) -> Reply:
        run, self._connection.run = self._connection.run, None
        if run is None:
            return {"metrics": {}}
        task, remaining = run
        remaining.close()
        return {"metrics": task.metrics}

    def _channel(self) -> Channel:
        if self._connection.channel is None:
            self._connection.channel = Channel(self._callbacks(), self._local_dir)
        return self._connection.channel


def _reason(fragment_json: bytes) -> str | None:
    try:
        return reason_against(parse_fragment(json.loads(fragment_json)))
    except Exception as error:
        _log.warning("An operator stays on Spark because its check failed.", exc_info=True)
        return f"spark-gpu could not check it ({_headline(error)})"


def _headline(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
