"""The calls that the bridge makes. py4j runs those of one connection on one thread."""

from __future__ import annotations

import json
import logging
import threading
import traceback
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import wraps
from itertools import pairwise, product
from pathlib import Path
from typing import Any, ParamSpec
from weakref import WeakValueDictionary

from spark_gpu.codegen.support import reason_against
from spark_gpu.device import Device, DeviceError
from spark_gpu.device.loading import CompilingDevice
from spark_gpu.engine.capture import record
from spark_gpu.engine.memory import Allowance, Pool
from spark_gpu.engine.profile import Profile
from spark_gpu.engine.run import run_fragment
from spark_gpu.engine.task import Task
from spark_gpu.plan.parse import parse_fragment
from spark_gpu.worker.channel import Channel, TaskInputs
from spark_gpu.worker.devices import Devices, is_gpu, settle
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
            return json.dumps(_failure(error))

    return answer


@dataclass(frozen=True)
class _Run:
    device: Device
    task: Task
    replies: Generator[Reply, None, None]


class _Connection(threading.local):
    channel: Channel | None = None
    run: _Run | None = None


class Service:
    def __init__(
        self, devices: Devices | None, local_dir: Path, callbacks: Callable[[], Any]
    ) -> None:
        self._devices = devices
        self._local_dir = local_dir
        self._callbacks = callbacks
        self._stages = Stages()
        self._connection = _Connection()
        self._profiles: WeakValueDictionary[int, Profile] = WeakValueDictionary()
        self._profile = Profile()
        self._profile_lock = threading.Lock()
        self._cancellations: WeakValueDictionary[int, threading.Event] = WeakValueDictionary()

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
    def start(
        self,
        key: str,
        partition: int,
        parameters: str,
        capture_dir: str,
        task_id: int,
        avoid_gpu: bool,
    ) -> Reply:
        """Runs as far as the first result."""
        if self._devices is None:
            raise RuntimeError("the driver's worker has no device")
        channel, site = self._channel(), self._devices.choose(avoid_gpu)
        device = site.device
        profile = self._profiles.setdefault(task_id, Profile())
        with profile.timing("worker"):
            stage = self._stages.get(f"{key} on {device.name}", channel.fragment_json)
        inputs = TaskInputs(channel, partition, json.loads(parameters), profile)
        cancelled = self._cancellations.setdefault(task_id, threading.Event())
        shared = stage.fragment.settings, stage.memo, site.broadcasts
        memory = Allowance(site.budget, owner=task_id)
        task = Task(device, inputs, *shared, memory=memory, cancelled=cancelled, profile=profile)
        if capture_dir:
            results = record(capture_dir, stage.text, stage.fragment, task)
        else:
            results = run_fragment(stage.fragment, task)
        self._connection.run = _Run(
            device, task, replies(results, stage.fragment, task, channel.main)
        )
        return self._advance()

    @_remote
    def advance(self) -> Reply:
        return self._advance()

    @_remote
    def stop(self) -> Reply:
        return self._stop()

    @_remote
    def cancel(self, task_id: int) -> Reply:
        """Stops all fragments of a task. The bridge repeats this until they have stopped."""
        if cancelled := self._cancellations.get(task_id):
            cancelled.set()
        return {}

    @_remote
    def release(self, keys: str) -> Reply:
        """The bridge sends only keys that no run uses, and a run settles before it ends."""
        on_each_device = [site.broadcasts for site in self._devices.in_use] if self._devices else []
        before = sum(map(len, on_each_device))
        for broadcasts, key in product(on_each_device, json.loads(keys)):
            broadcasts.release(key)
        held = sum(map(len, on_each_device))
        return {"freed": before - held, "held": held}

    @_remote
    def usage(self) -> Reply:
        """In bytes, for tests and benchmarks."""
        assert self._devices is not None
        budget = self._devices.main.budget
        pools = {"device": budget.device, "host": budget.host, "borrowed": budget.borrowed}
        return {name: {"used": pool.used, "peak": pool.peak} for name, pool in pools.items()}

    @_remote
    def profile(self) -> Reply:
        """The sum over all runs that have ended, for benchmarks."""
        with self._profile_lock:
            return dict(self._profile)

    @_remote
    def sources(self) -> Reply:
        """Of the kernels that are loaded, for benchmarks."""
        assert self._devices is not None
        device = self._devices.main.device
        return {"sources": device.sources() if isinstance(device, CompilingDevice) else []}

    def _advance(self) -> Reply:
        run = self._connection.run
        assert run is not None
        try:
            with run.task.profile.timing("worker"):
                reply = next(run.replies, None)
        except Exception as error:
            settle(run.device)
            gpu_failed = isinstance(error, DeviceError | MemoryError) and is_gpu(run.device)
            return _failure(error) | {"gpu_failed": gpu_failed}
        return self._stop() if reply is None else reply

    def _stop(self) -> Reply:
        run, self._connection.run = self._connection.run, None
        if run is None:
            return {"metrics": {}}
        # Queued kernels may still read a broadcast or a constant that another thread will drop.
        settle(run.device)
        run.replies.close()
        with self._profile_lock:
            self._profile.update(run.task.profile)
        run.task.profile.clear()
        return {"metrics": run.task.metrics}

    def _channel(self) -> Channel:
        if self._connection.channel is None:
            host = self._devices.main.budget.host if self._devices else Pool()
            self._connection.channel = Channel(self._callbacks(), self._local_dir, host)
        return self._connection.channel


def _reason(fragment_json: bytes) -> str | None:
    try:
        return reason_against(parse_fragment(json.loads(fragment_json)))
    except Exception as error:
        _log.warning("An operator stays on Spark because its check failed.", exc_info=True)
        return f"spark-gpu could not check it ({_headline(error)})"


def _failure(error: Exception) -> Reply:
    return {"error": f"{_headline(error)}\n{traceback.format_exc()}"}


def _headline(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
