"""Opens the device and listens for the bridge."""

from __future__ import annotations

import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from py4j.clientserver import ClientServer, JavaParameters, PythonParameters

from spark_gpu.device import DeviceError, open_device
from spark_gpu.worker.service import Service


@dataclass(frozen=True)
class Options:
    token: str = field(repr=False)
    device: str | None
    """None on a driver that only plans."""
    cache_dir: str | None
    memory_limit: int | None
    local_dir: str


def serve(options: Options) -> dict[str, Any]:
    """Serves in the background. Returns what the bridge needs to know, or why it cannot start."""
    details: dict[str, Any] = {}
    device = None
    if options.device is not None:
        try:
            cache_dir = Path(options.cache_dir) if options.cache_dir else None
            device = open_device(options.device, cache_dir)
        except (DeviceError, OSError) as error:
            return {"error": f"spark.gpu.device is '{options.device}': {error}"}
        description = f"{device.name} ({device.description})"
        details = {"device": description, "batch_rows": device.batch_rows}

    # Callbacks return along the caller's connection, so the JVM listens on no port.
    gateway: ClientServer = ClientServer(
        JavaParameters(port=0, enable_memory_management=False),
        PythonParameters(address="127.0.0.1", port=0, auth_token=options.token),
        Service(device, Path(options.local_dir), lambda: gateway.entry_point),
    )
    server = gateway.get_callback_server()
    # py4j starts to listen on another thread, perhaps only after the bridge has tried to connect.
    server.server_socket.listen()
    server.server_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return details | {"port": server.get_listening_port()}
