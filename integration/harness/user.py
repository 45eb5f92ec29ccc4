"""A user's shell, for the tests that type the documented commands."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from integration.harness.processes import wait_until
from integration.harness.session import BASE_CONF

CHECKOUT = Path(__file__).resolve().parents[2]
FLAGS = '--jars "$(spark-gpu jar)" --conf spark.plugins=sparkgpu.GpuPlugin'
ODD_SUM_QUERY = "SELECT sum(id) FROM range(10000000) WHERE id % 2 = 1"
ODD_SUM = str(sum(range(1, 10_000_000, 2)))


@cache
def wheels():
    """A folder with the wheel of this checkout, and those that it depends on."""
    folder = CHECKOUT / ".tools" / "wheels"
    for old in folder.glob("spark_gpu-*"):
        old.unlink()
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "-w", folder, CHECKOUT], check=True)
    return folder


def small_defaults(conf=None):
    """The text of a spark-defaults.conf that keeps Spark small and on loopback."""
    spark_only = {key: value for key, value in BASE_CONF.items() if "gpu" not in key}
    return "".join(f"{key} {value}\n" for key, value in (spark_only | (conf or {})).items())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Shell:
    """Runs commands in a folder, with a Python environment active."""

    def __init__(self, folder, environment=sys.prefix):
        self.folder = folder
        (folder / "spark-conf").mkdir()
        (folder / "spark-conf/spark-defaults.conf").write_text(small_defaults())
        unwanted = ["PYSPARK_PYTHON", "SPARK_HOME"] + ["PYTHONPATH"] * (environment != sys.prefix)
        self.variables = {key: value for key, value in os.environ.items() if key not in unwanted}
        self.variables |= {
            "PATH": f"{environment}/bin{os.pathsep}{os.environ['PATH']}",
            "SPARK_CONF_DIR": str(folder / "spark-conf"),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "JAVA_TOOL_OPTIONS": BASE_CONF["spark.driver.extraJavaOptions"],
        }

    def __call__(self, command):
        """Gives standard output and standard error together."""
        with self._started(command, "last.log") as (process, log):
            assert process.wait(timeout=1800) == 0, f"{command}\n{log.read_text()[-8000:]}"
            return log.read_text()

    @contextmanager
    def serving(self, command, name, ready):
        """Keeps a server running, once `ready` is in its output."""
        with self._started(command, f"{name}.log") as (process, log):
            wait_until(lambda: ready in log.read_text() or process.poll() is not None, seconds=600)
            assert process.poll() is None, log.read_text()[-8000:]
            yield

    @contextmanager
    def _started(self, command, log_name):
        log = self.folder / log_name
        with log.open("w") as output:
            options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            options |= {"cwd": self.folder, "env": self.variables, "start_new_session": True}
            process = subprocess.Popen(["bash", "-ec", command], **options)
        try:
            yield process, log
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            process.wait()
