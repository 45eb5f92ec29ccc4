"""What the GPU device asks of CuPy, seen through a stand-in. No kernel runs here."""

import ctypes
import struct
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from random import Random
from types import SimpleNamespace

import pytest

from spark_gpu.device import DeviceError, KernelError, gpu, open_device, pinned
from tests.support.vendors import require_compiler

SOURCE = """
#include "prelude.h"
struct Args { i64* result; i64 value; };
KERNEL(store, Args) { *args.result = args.value; }
"""
PROPERTIES = {
    "name": b"Stand-in",
    "major": 9,
    "minor": 0,
    "gcnArchName": b"gfx942:sramecc+:xnack-",
    "multiProcessorCount": 10,
    "maxThreadsPerMultiProcessor": 2048,
}


class Stream:
    """Holds work back until it is waited for, so that a missing wait gives a wrong answer."""

    def __init__(self, non_blocking):
        self.ptr = self
        self.work = []

    def use(self):
        pass

    def synchronize(self):
        while self.work:
            self.work.pop(0)()


class Event:
    def __init__(self, disable_timing):
        self.pending = []

    def record(self, stream):
        self.stream, self.pending = stream, list(stream.work)

    def synchronize(self):
        while self.pending and self.pending[-1] in self.stream.work:
            self.stream.work.pop(0)()


class CuPy:
    def __init__(self, is_hip):
        self.launches, self.allocations = [], []
        self.Stream, self.Event, self.alloc_pinned_memory = Stream, Event, self.malloc
        self.Module = self.MemoryPool = lambda: self
        self.runtime = SimpleNamespace(
            is_hip=is_hip,
            getDeviceProperties=lambda ordinal: PROPERTIES,
            memGetInfo=lambda: (1 << 30, 1 << 31),
            driverGetVersion=lambda: 13000,
            memcpyHostToDevice=1,
            memcpyDeviceToHost=2,
            memcpyDeviceToDevice=3,
            memcpyAsync=lambda to, source, size, kind, stream: stream.work.append(
                lambda: ctypes.memmove(to, source, size)
            ),
            memsetAsync=lambda to, byte, size, stream: stream.work.append(
                lambda: ctypes.memset(to, byte, size)
            ),
        )

    def malloc(self, size):
        self.allocations.append(ctypes.create_string_buffer(size))
        return SimpleNamespace(ptr=ctypes.addressof(self.allocations[-1]))

    def load(self, binary):
        self.binary = binary

    def get_function(self, name):
        if name.encode() + b"\0" not in self.binary:
            raise RuntimeError("named symbol not found")

        def launch(grid, block, arguments, stream):
            [argument] = arguments
            assert argument.size == 1, "CuPy passes only arrays of one element by value"
            self.launches.append((grid, block, argument.tobytes(), stream))

        return launch


@pytest.fixture
def install(monkeypatch):
    def install(cupy):
        monkeypatch.setitem(sys.modules, "cupy.cuda", cupy)
        monkeypatch.setattr(gpu, "_this_thread", threading.local())
        return cupy

    return install


@pytest.fixture(params=[("cuda", "sm_90"), ("rocm", "gfx942")], ids=["cuda", "rocm"])
def opened(request, install):
    name, target = request.param
    require_compiler(target)
    cupy = install(CuPy(is_hip=name == "rocm"))
    device = open_device("auto")
    assert (device.name, device.max_blocks) == (name, 80)
    assert target in device.description
    return device, cupy


def test_copies_wait_for_their_stream(opened):
    device, _ = opened
    data = bytearray(b"abc")
    source, target = device.upload(data), device.filled(5, ord("."))
    data[:] = b"xyz"
    device.copy(target.slice(1), source)
    assert device.download(target) == b".abc."


@pytest.mark.parametrize("sizes", [[0], [64], [65], [1000], [40, 40, 40, 3, 200, 1, 64]])
def test_pinned_buffers_take_turns(opened, monkeypatch, sizes):
    device, _ = opened
    for module in gpu, pinned:
        monkeypatch.setattr(module, "BUFFER_BYTES", 64)
    sent = [Random(at).randbytes(size) for at, size in enumerate(sizes)]
    buffers = [device.upload(data) for data in sent]
    assert bool(device.stream().work) == any(sizes), "an upload does not wait for its own copy"
    assert [device.download(buffer) for buffer in buffers] == sent


def test_launch_passes_one_struct_on_the_stream_of_its_thread(opened):
    device, cupy = opened
    module, result = device.load(SOURCE), device.allocate(8)
    module.launch("store", 0, result, 1)
    module.launch("store", 7, result, -2)
    assert cupy.launches == [((7,), (256,), struct.pack("qq", result.address, -2), device.stream())]
    with ThreadPoolExecutor(1) as other_thread:
        other_thread.submit(module.launch, "store", 1, result, 3).result()
    assert cupy.launches[1][3] is not device.stream()
    with pytest.raises(KernelError, match="Cannot launch absent"):
        module.launch("absent", 1, result, 1)


@pytest.mark.parametrize("words", [448, 449])
def test_python_and_the_kernel_agree_on_when_arguments_go_by_pointer(opened, words):
    device, cupy = opened
    by_value = words == 448
    module = device.load(f"""
        #include "prelude.h"
        struct Args {{ i64 words[{words}]; }};
        KERNEL(wide, Args) {{}}
        #if defined(__CUDACC_RTC__) || defined(__HIP__)
        static_assert(sizeof(Passed<Args>) == {8 * words if by_value else 8});
        static_assert(BLOCK == {device.block_size});
        #endif
    """)
    module.launch("wide", 1, *range(words))
    passed = cupy.launches[0][2]
    if not by_value:
        device.synchronize()
        passed = ctypes.string_at(*struct.unpack("Q", passed), 8 * words)
    assert passed == struct.pack(f"{words}q", *range(words))


def test_absent_gpu_says_what_to_do(install):
    install(None)
    with pytest.raises(DeviceError, match=r"needs CuPy.*spark-gpu\[cuda13\]"):
        open_device("cuda")
    cupy = install(CuPy(is_hip=False))
    with pytest.raises(DeviceError, match=r"not built for rocm.*spark-gpu\[rocm\]"):
        open_device("rocm")

    def no_driver(ordinal):
        raise RuntimeError("cudaErrorInsufficientDriver")

    cupy.runtime.getDeviceProperties = no_driver
    with pytest.raises(DeviceError, match=r"InsufficientDriver.*Check its driver"):
        open_device("cuda")


@pytest.mark.needs_cpu_compiler
def test_auto_falls_back_to_host_with_one_line(install, caplog):
    install(None)
    assert open_device("auto").name == "host"
    [line] = caplog.text.splitlines()
    assert "runs on the CPU" in line
