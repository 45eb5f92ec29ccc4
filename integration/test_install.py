"""Installs the project as a user would, away from the checkout. `make test-install` runs this."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pyspark
import pytest

CHECKOUT = Path(__file__).resolve().parent.parent
JOB = """
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
frame = spark.sql("SELECT sum(id) FROM range(10000000) WHERE id % 2 = 1")
print("sum:", frame.collect()[0][0])
frame.explain()
"""


def wheel(folder):
    pip = [sys.executable, "-m", "pip"]
    subprocess.run([*pip, "wheel", "-q", "--no-deps", "-w", folder, CHECKOUT], check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_and_spark_submit_work(source, tmp_path):
    venv.create(tmp_path / "env", with_pip=True)
    unwanted = ("PYTHONPATH", "PYSPARK_PYTHON", "SPARK_HOME")
    environment = {key: value for key, value in os.environ.items() if key not in unwanted} | {
        "PATH": f"{tmp_path}/env/bin{os.pathsep}{os.environ['PATH']}",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }

    def shell(command):
        options = {"cwd": tmp_path, "env": environment, "text": True}
        return subprocess.check_output(command, shell=True, **options)

    shell(f"pip install -q '{source(tmp_path)}' pyspark=={pyspark.__version__}")
    demo = shell("spark-gpu demo --rows 200000")
    assert demo.count("equal") == 3
    assert "GpuHashAggregate" in demo

    (tmp_path / "job.py").write_text(JOB)
    job = shell(
        'spark-submit --jars "$(spark-gpu jar)" --conf spark.plugins=sparkgpu.GpuPlugin '
        "--conf spark.gpu.fallback=fail job.py"
    )
    assert f"sum: {sum(range(1, 10_000_000, 2))}" in job
    assert "GpuHashAggregate" in job
