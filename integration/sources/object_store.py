"""SeaweedFS on loopback, as an S3 server with one user."""

import json
import socket
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection

from integration.harness.processes import wait_until

HOST = "127.0.0.1"
KEYS = {"access.key": "tester", "secret.key": "only-for-these-tests"}
BUCKETS = ["data", "private"]
_SERVICES = ["master", "volume", "filer", "s3"]


@contextmanager
def object_store(program, folder):
    """Gives the endpoint."""
    credentials = {"accessKey": KEYS["access.key"], "secretKey": KEYS["secret.key"]}
    user = {"name": "tester", "credentials": [credentials], "actions": ["Admin", "Read", "Write"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{service}.{port}" for service in _SERVICES for port in ("port", "port.grpc")]
    ports = dict(zip(names, _free_ports(len(names)), strict=True))
    options = ports | {
        "ip": HOST,
        "ip.bind": HOST,
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 50,
        "dir": ".",
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": "users.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    command = [program, "server", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    def answers(service, method, path):
        assert server.poll() is None, (folder / "log").read_text()
        connection = HTTPConnection(HOST, ports[f"{service}.port"], timeout=30)
        with suppress(OSError), closing(connection):
            connection.request(method, path)
            return connection.getresponse().status < 500
        return False

    try:
        wait_until(lambda: all(answers("filer", "POST", f"/buckets/{name}/") for name in BUCKETS))
        wait_until(lambda: answers("s3", "GET", "/"))
        yield f"http://{HOST}:{ports['s3.port']}"
    finally:
        server.kill()
        server.wait()


def _free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]
