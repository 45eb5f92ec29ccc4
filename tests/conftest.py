"""Runs each test that takes `device` on every device."""

import os

import pytest

from spark_gpu.device import open_device

WARNINGS = (
    "-Wall -Wextra -Werror -Wno-unused-parameter -Wno-unused-function "
    "-Wno-array-bounds"
)


def pytest_addoption(parser):
    parser.addoption("--device", action="append", help="run on this device; may be repeated")
    parser.addoption("--no-vendors", action="store_true", help="do not compile for GPUs")


def pytest_configure(config):
    os.environ.setdefault("SPARK_GPU_CXXFLAGS", WARNINGS)


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        names = metafunc.config.getoption("device") or ["host", "simt32", "simt64"]
        metafunc.parametrize("device", names, indirect=True, scope="session")


@pytest.fixture(scope="session")
def device(request):
    return open_device(request.param)
