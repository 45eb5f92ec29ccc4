import pytest

from spark_gpu.device import open_device


@pytest.fixture(scope="session")
def host():
    """For the tests of work that is the same on every device."""
    return open_device("host")
