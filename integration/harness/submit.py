"""Runs a script of integration/jobs under spark-submit."""

import os
import subprocess
import sys
from pathlib import Path

from integration.harness.session import BASE_CONF
from spark_gpu.jar import spark_jars

_INTEGRATION = Path(__file__).parents[1]


def submit(job, arguments, folder, flags=(), conf=None):
    """Starts the job with `folder` as SPARK_HOME, and its output in `folder`/log."""
    for name in "bin", "jars", "python":
        (folder / name).symlink_to(spark_jars().parent / name)
    (folder / "RELEASE").touch()
    paths = [str(_INTEGRATION.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {
        "SPARK_HOME": str(folder),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(folder / "local"),
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONPATH": os.pathsep.join(paths),
    }
    pairs = (BASE_CONF | (conf or {})).items()
    options = [word for key, value in pairs for word in ("--conf", f"{key}={value}")]
    command = [folder / "bin/spark-submit", *options, *flags, _INTEGRATION / "jobs" / job]
    with (folder / "log").open("w") as log:
        return subprocess.Popen(
            [*command, *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
        )
