import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from py4j.protocol import Py4JError

import spark_gpu
from tests.worker.bridge import TOKEN, Bridge, WorkerProcess


@pytest.fixture(scope="module")
def planning_worker(tmp_path_factory):
    with WorkerProcess(tmp_path_factory.mktemp("local"), device=None) as worker:
        yield worker


def test_a_wrong_token_is_refused(planning_worker):
    with closing(Bridge(planning_worker, token="another")) as bridge:
        assert not bridge.authenticated
        with pytest.raises(ConnectionError):
            bridge.call("stop")


def test_a_call_without_a_token_is_refused_and_the_worker_serves_on(planning_worker):
    with closing(Bridge(planning_worker, token=None)) as bridge, pytest.raises(ConnectionError):
        bridge.call("stop")
    with closing(Bridge(planning_worker)) as bridge:
        assert bridge.call("stop") == {"metrics": {}}


@pytest.mark.parametrize("call", [["_channel"], ["__getattribute__", "_stages"], ["__dir__"]])
def test_the_token_opens_nothing_but_the_calls_of_the_protocol(planning_worker, call):
    with closing(Bridge(planning_worker)) as bridge:
        with pytest.raises(Py4JError):
            bridge.call(*call)
        assert bridge.call("stop") == {"metrics": {}}


def test_the_worker_listens_on_loopback_and_hides_its_token(planning_worker):
    process = psutil.Process(planning_worker.process.pid)
    listening = [each.laddr for each in process.net_connections() if each.status == "LISTEN"]
    assert listening == [("127.0.0.1", planning_worker.greeting["port"])]
    assert TOKEN not in str([process.cmdline(), process.environ(), planning_worker.greeting])


def test_a_worker_that_only_plans_has_no_device(planning_worker):
    assert "device" not in planning_worker.greeting
    with closing(Bridge(planning_worker)) as bridge:
        assert "no device" in bridge.call("start", "key", 0, "[]", "", 0, False)["error"]


def test_the_worker_exits_when_its_input_ends(tmp_path):
    with WorkerProcess(tmp_path) as worker, closing(Bridge(worker)) as bridge:
        bridge.write(0, b"a segment in use")
        worker.process.stdin.close()
        assert worker.process.wait(timeout=30) == 0


def test_a_jar_of_another_version_learns_the_version_and_nothing_else(tmp_path):
    with WorkerProcess(tmp_path, version="0.0", option_of_that_version=1) as worker:
        assert worker.greeting == {"version": spark_gpu.__version__}


def test_a_device_that_cannot_open_is_named(tmp_path):
    with WorkerProcess(tmp_path, device="abacus") as worker:
        assert worker.greeting["error"].startswith("spark.gpu.device is 'abacus': ")


def test_the_worker_imports_no_pyspark():
    code = "import sys, spark_gpu.worker.server; sys.exit('pyspark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
