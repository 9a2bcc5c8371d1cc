"""GPU arrays, streams and allocators with no framework, so that the emulator can run them too.

The emulator runs queued work only when something waits for it, so missing order always shows.
"""

import ctypes
import gc
import os
import time
import weakref

import numpy as np
import pytest

import planum
from planum.fft import Convolution, convolve
from planum.memory import MemoryPointer
from support import (
    Producer,
    assert_close,
    expected_convolution,
    needs_gpu,
    random_array,
    run_python,
)

pytestmark = needs_gpu

X = random_array((4, 256))
H = random_array((256,))
ONCE = expected_convolution(X, H, "circular")
TWICE = expected_convolution(ONCE, H, "circular")


class Driver:
    """The few calls of CUDA's driver that the tests need."""

    def __init__(self):
        self.library = ctypes.CDLL(planum.system_info().libraries[0].path)
        context = ctypes.c_void_p()
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, name, *arguments):
        assert getattr(self.library, name)(*arguments) == 0

    def stream(self):
        """A stream that does not wait for the default one."""
        handle = ctypes.c_void_p()
        self.call("cuStreamCreate", ctypes.byref(handle), 1)
        return handle.value

    def allocate(self, size):
        address = ctypes.c_void_p()
        self.call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(size))
        return address.value

    def free(self, address):
        self.call("cuMemFree_v2", ctypes.c_void_p(address))


@pytest.fixture(scope="module")
def driver():
    return Driver()


def on_gpu(values):
    return planum.Tensor.from_array(values).to("cuda")


def on_host(tensor):
    return np.from_dlpack(tensor, device="cpu")


def filtered(x, **arguments):
    return convolve(x, H, mode="circular", **arguments)


def test_a_gpu_signal_with_host_taps():
    result = filtered(on_gpu(X))
    assert (type(result), result.device) == (planum.Tensor, "cuda:0")
    assert_close(on_host(result), ONCE)
    with pytest.raises(BufferError, match="host tensor"):
        memoryview(result)
    with pytest.raises(TypeError, match="host"):
        np.asarray(result)


def test_operands_and_execution_in_different_places(tmp_path):
    assert_close(convolve(X, on_gpu(H), mode="circular"), ONCE)
    assert_close(on_host(filtered(on_gpu(X), execution="cpu")), ONCE)
    assert_close(filtered(on_gpu(X), out=np.empty_like(X)), ONCE)
    planum.io.write_array(tmp_path / "out.npy", filtered(on_gpu(X)))
    assert_close(np.load(tmp_path / "out.npy"), ONCE)
    with pytest.raises(ValueError, match="x is on cuda:0, but the plan was made for one on cpu"):
        Convolution(X, H).execute(on_gpu(X))


def test_the_stream_that_a_producer_is_told(driver):
    class WithProtocol:
        def __cuda_stream__(self):
            return 0, handle

    handle = driver.stream()
    for stream, told in [(None, 1), (0, 1), (1, 1), (handle, handle), (WithProtocol(), handle)]:
        producer = Producer(on_gpu(X))
        result = filtered(producer, stream=stream)
        assert [request["stream"] for request in producer.requests] == [told]
        assert result.__cuda_array_interface__["stream"] == told
        assert_close(on_host(result), ONCE)


@pytest.mark.parametrize("wrap", [Producer, lambda tensor: tensor], ids=["dlpack", "direct"])
def test_a_result_made_on_one_stream_is_ready_on_another(driver, wrap):
    # With both filters on the GPU beforehand, nothing below waits on the host.
    x, h = on_gpu(X), on_gpu(H)
    with Convolution(x, h, mode="circular") as first, Convolution(x, h, mode="circular") as second:
        first.plan()
        second.plan()
        between = first.execute(stream=driver.stream())
        result = second.execute(wrap(between), stream=driver.stream())
        assert_close(on_host(result), TWICE)


def test_a_write_through_a_view_orders_readers_of_the_whole(driver):
    whole, source = on_gpu(np.zeros_like(X)), on_gpu(X)
    for row in range(len(X)):
        whole[row].copy_(source[row], stream=driver.stream())
    assert np.array_equal(whole.to("cpu", stream=driver.stream()), X)


def test_a_process_with_a_warm_disk_cache_compiles_nothing(tmp_path):
    code = """
import logging, sys, planum
logging.basicConfig(level=logging.DEBUG, stream=sys.stdout)
x = planum.Tensor.empty(({}, 96), "float32", "cuda")
planum.copy(x.T)
planum.copy(x[::2], dtype="bfloat16")
"""
    environment = {**os.environ, "PLANUM_CACHE_DIR": str(tmp_path)}
    cold = run_python(code.format(200), env=environment).stdout
    warm = run_python(code.format(1000), env=environment).stdout
    assert cold.count("compiled a kernel") == 2
    assert (warm.count("compiled a kernel"), warm.count("loaded a kernel")) == (0, 2)


def test_no_thread_frees_arrays_under_compute_sanitizer():
    code = """
import threading, planum
planum.copy(planum.Tensor.empty(8, "float32", "cuda"))
print([thread.name for thread in threading.enumerate()].count("planum"))
"""
    sanitized = {**os.environ, "NV_SANITIZER_INJECTION_PORT_BASE": "49152"}
    plain = {name: value for name, value in sanitized.items() if "NV_SANITIZER" not in name}
    assert [run_python(code, env=each).stdout for each in (plain, sanitized)] == ["1\n", "0\n"]


def test_held_operands_follow_a_plan_from_stream_to_stream(driver):
    x = on_gpu(X)
    with Convolution(x, H, mode="circular", out=x) as plan:
        plan.execute(stream=driver.stream())
        plan.execute(stream=driver.stream())
    assert_close(on_host(x), TWICE)


def test_the_streams_that_a_consumer_may_name():
    tensor = on_gpu(X)
    for stream in (None, -1, 1):
        assert "dltensor" in repr(tensor.__dlpack__(stream=stream))
    for stream in (0, -2):
        with pytest.raises(ValueError, match=f"stream {stream} is not valid"):
            tensor.__dlpack__(stream=stream)


@pytest.mark.parametrize("held", [False, True])
def test_a_dropped_operand_lasts_until_its_work_ends(driver, held):
    class Owner:
        pass

    memory, owner = on_gpu(X), Owner()
    address = memory.__cuda_array_interface__["data"][0]
    x = planum._core.from_address(address, "float32", X.shape, X.strides, 0, owner)
    plan = Convolution(x if held else memory, H, mode="circular")
    plan.plan()
    released = weakref.ref(owner)
    del owner
    stream = driver.stream()
    result = plan.execute(None if held else x, stream=stream)
    ended = planum._core.Stream(stream).mark(0)
    del x
    plan.release_operands()
    assert released() is not None or ended.is_done()
    assert_close(on_host(result), ONCE)
    driver.call("cuCtxSynchronize")
    deadline = time.monotonic() + 60
    while released() is not None and time.monotonic() < deadline:
        time.sleep(0.01)
    assert released() is None


def test_exit_waits_for_an_array_that_is_being_freed():
    done = run_python(
        """
import threading, time, numpy, planum
from planum._retention import retain

class Owner:
    # As PyTorch does, this drops the GIL while it is freed.
    def __del__(self):
        is_freeing.set()
        time.sleep(0.2)
        print("freed by", threading.current_thread().name, flush=True)

is_freeing = threading.Event()
memory = planum.Tensor.from_array(numpy.ones(4, "float32")).to("cuda")
x = planum._core.from_address(memory.data_ptr, "float32", (4,), (4,), 0, Owner())
stream = planum._core.Stream(0)
# No sweep may come before `x` is dropped here.
with retain.__self__._lock:
    retain([x], stream, 0)
    del x
stream.mark(0).wait()
assert is_freeing.wait(60)
"""
    )
    assert done.stdout + done.stderr == "freed by planum\n"


def test_blocking_waits_for_the_work(driver):
    out = on_gpu(np.zeros_like(X))
    address = out.__cuda_array_interface__["data"][0]
    unordered = planum._core.from_address(address, "float32", X.shape, X.strides, 0, out)
    with Convolution(on_gpu(X), H, mode="circular", out=out, options={"blocking": True}) as plan:
        plan.execute(stream=driver.stream())
        assert_close(on_host(unordered), ONCE)


class Ledger:
    def __init__(self, driver):
        self.driver = driver
        self.live = {}
        self.streams = []

    def take(self, size):
        address = self.driver.allocate(size)
        self.live[address] = size

        def give_back():
            self.driver.call("cuCtxSynchronize")
            self.driver.free(address)
            del self.live[address]

        return MemoryPointer(address, size, give_back)


class Synchronous(Ledger):
    def memalloc(self, size):
        return self.take(size)


class Asynchronous(Ledger):
    def memalloc_async(self, size, stream):
        self.streams.append(stream.__cuda_stream__()[1])
        return self.take(size)


@pytest.mark.parametrize("kind", [Synchronous, Asynchronous])
def test_allocators(driver, kind):
    allocator, stream = kind(driver), driver.stream()
    options = {"allocator": allocator}
    with Convolution(X, H, mode="circular", options=options, execution="cuda") as plan:
        assert not allocator.live
        assert_close(plan.execute(stream=stream), ONCE)
        first = dict(allocator.live)
        assert 0 < sum(first.values()) <= plan.memory_needs().total
        plan.execute(stream=stream)
        assert allocator.live == first
        assert_close(plan.execute(stream=stream, release_workspace=True), ONCE)
        assert 0 < sum(allocator.live.values()) <= plan.memory_needs().kept
    assert not allocator.live
    assert set(allocator.streams) == ({stream} if kind is Asynchronous else set())


def test_an_allocators_error_comes_through_and_nothing_leaks(driver):
    class FailsOnce(Synchronous):
        calls = 0

        def memalloc(self, size):
            self.calls += 1
            if self.calls == 2:
                raise KeyError("mine")
            return self.take(size)

    allocator = FailsOnce(driver)
    plan = Convolution(X, H, mode="circular", options={"allocator": allocator}, execution="cuda")
    with pytest.raises(KeyError, match="mine"):
        plan.execute()
    assert not allocator.live
    assert_close(plan.execute(), ONCE)
    del plan
    gc.collect()
    assert not allocator.live
