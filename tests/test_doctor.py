import os
import re
import shutil

import pytest

from spark_gpu.cli import doctor
from spark_gpu.cli.main import main
from spark_gpu.doctor import Problem, kernels, machine


@pytest.fixture
def program(tmp_path, monkeypatch):
    """`program(name, script)` puts a stand-in first on PATH."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("JAVA_HOME", raising=False)

    def create(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o700)

    return create


def test_the_kernels_pass(device):
    assert kernels.join_aggregate_and_sort(device).endswith("are right")


def test_a_device_that_loses_a_row_fails(device, monkeypatch):
    run = kernels.run_fragment
    monkeypatch.setattr(kernels, "run_fragment", lambda *a: (batch[1:] for batch in run(*a)))
    with pytest.raises(Problem, match="gives wrong answers"):
        kernels.join_aggregate_and_sort(device)


def test_each_failure_has_its_remedy(program, tmp_path, monkeypatch, capsys):
    program("java", """echo 'openjdk version "1.8.0_402"' >&2""")
    program("nvidia-smi", "echo 'Driver/library version mismatch.'; exit 18")
    monkeypatch.setenv("SPARK_HOME", str(tmp_path))
    monkeypatch.setenv("SPARK_GPU_CXX", "/absent/c++")
    monkeypatch.setattr(machine, "SHARED_MEMORY", tmp_path / "absent")
    assert main(["doctor", "--device", "host"]) == 1
    output = capsys.readouterr().out
    for line in (
        "Java +FAILED .* version 8.0_402. Install Java 17",
        "Spark +FAILED .* Set SPARK_HOME",
        "GPU +FAILED .* version mismatch. Reinstall",
        r"C\+\+ compiler +FAILED .* Set SPARK_GPU_CXX",
        "shared memory +note .* --shm-size",
    ):
        assert re.search(line, output), output


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="this machine has NVIDIA's driver")
def test_a_gpu_that_cannot_be_opened_is_a_failure(program, monkeypatch, capsys):
    program("nvidia-smi", "echo 'NVIDIA L4, 580.65'")
    monkeypatch.setattr(doctor, "build_jar", lambda: "unbuilt.jar")
    assert main(["doctor"]) == 1
    output = capsys.readouterr().out
    assert re.search("GPU +ok +NVIDIA L4, driver 580.65", output)
    assert re.search("device +FAILED .*cuda", output)
