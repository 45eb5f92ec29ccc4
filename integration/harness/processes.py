"""Finds the processes that a test's own JVM has started."""

import time
from contextlib import suppress
from pathlib import Path


def jvm_pid(jvm):
    return jvm.java.lang.ProcessHandle.current().pid()


def workers_of(parent):
    """The ids of the living workers among a process's children."""
    workers = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_child = f"\nPPid:\t{parent}\n" in (process / "status").read_text()
            if is_child and b"spark_gpu.worker" in (process / "cmdline").read_bytes():
                workers.append(int(process.name))
    return workers


def is_running(pid):
    """A zombie has ended: it has no command line."""
    with suppress(OSError):
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    return False


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
