"""What the tests that run under pytest share."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.signal

import planum

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("PLANUM_DATA_DIR", ROOT.parent / "shared" / "data")).resolve()

MODES = ["full", "same", "valid", "circular"]
INEXACT = ["float32", "float64", "complex64", "complex128"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", *INEXACT]

#: The relative error allowed on the electrocardiogram.
ECG_TOLERANCES = {"float32": 1e-5, "float64": 1e-12}

needs_gpu = pytest.mark.skipif(planum.gpu_count() == 0, reason="there is no GPU")


def skip_without(package):
    """Skips without importing the package, which can take seconds."""
    if importlib.util.find_spec(package) is None:
        pytest.skip(f"{package} is not installed")


def data_path(name):
    """A file or folder of the public data, which is no part of the repository."""
    path = DATA / name
    if not path.exists():
        pytest.skip(f"{path} is missing; PLANUM_DATA_DIR names the data folder")
    return path


def random_array(shape, dtype="float32", seed=0):
    random = np.random.default_rng([seed, zlib.crc32(repr((shape, dtype)).encode())])
    kind = np.dtype(dtype).kind
    if kind in "biu":
        values = random.integers(-100 if kind == "i" else 0, 2 if kind == "b" else 100, shape)
    else:
        values = random.standard_normal(shape)
        if kind == "c":
            values = values + 1j * random.standard_normal(shape)
    return np.asarray(values).astype(dtype)


def widened(array):
    array = np.asarray(array)
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def expected_convolution(x, h, mode="full", axis=-1):
    """SciPy's result in double precision, with the operands broadcast over the batch axes."""
    rank = max(np.ndim(x), np.ndim(h))
    x, h = (np.moveaxis(np.array(widened(a), ndmin=rank), axis, -1) for a in (x, h))
    batch = np.broadcast_shapes(x.shape[:-1], h.shape[:-1])
    x, h = (np.broadcast_to(a, (*batch, a.shape[-1])) for a in (x, h))
    if mode != "circular":
        return np.moveaxis(scipy.signal.fftconvolve(x, h, mode, axes=-1), -1, axis)
    full = scipy.signal.fftconvolve(x, h, axes=-1)
    length = x.shape[-1]
    padded = np.pad(full, [(0, 0)] * len(batch) + [(0, -full.shape[-1] % length)])
    return np.moveaxis(padded.reshape(*batch, -1, length).sum(axis=-2), -1, axis)


def assert_close(actual, expected, tolerance=None, scale=None):
    """Bounds the L2 error by `tolerance` times `scale`, by default the norm of `expected`.

    The error of a transform grows with the logarithm of its length, and a convolution has three.
    The default of 32 units of roundoff covers that for every length in these tests.
    """
    actual = np.asarray(actual)
    assert actual.shape == np.shape(expected)
    tolerance = tolerance or 32 * np.finfo(actual.dtype).eps
    scale = np.linalg.norm(np.ravel(expected)) if scale is None else scale
    assert np.linalg.norm(np.ravel(actual - expected)) <= tolerance * scale


def run_python(code, **settings):
    """Runs code in a new interpreter, and returns its output."""
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=300, **settings
    )
    assert done.returncode == 0, done.stderr
    return done


def run_on_ranks(count, *command, **settings):
    """Runs a command under mpirun, and returns its output."""
    skip_without("mpi4py")
    pytest.importorskip("planum.distributed", exc_type=ImportError)
    # Open MPI wants leave to run as root and on few cores. Containers may forbid direct copies.
    environment = os.environ | {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
        "OPENBLAS_NUM_THREADS": "1",
        "PLANUM_DATA_DIR": str(DATA),
    }
    launch = ["mpirun", "--timeout", "1200", "-n", str(count), *command]
    # Jobs that share a temporary folder can remove it under one another.
    with tempfile.TemporaryDirectory() as environment["TMPDIR"]:
        done = subprocess.run(launch, capture_output=True, text=True, env=environment, **settings)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr
    return done.stdout


class Producer:
    """An array of an unknown library, which has DLPack and nothing else."""

    def __init__(self, array):
        self.array = array
        self.requests = []

    def __dlpack__(self, **request):
        self.requests.append(request)
        return self.array.__dlpack__(**request)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class LegacyProducer(Producer):
    """One from before DLPack 1.0."""

    def __dlpack__(self, stream=None):
        return super().__dlpack__(stream=stream)


def hide_emulated(libraries, folder, monkeypatch):
    """Lets later processes find all of the emulator's libraries but these."""
    emulator = Path(os.environ.get("PLANUM_CUDA_LIBRARY_PATH", ""))
    if not (emulator / "libplanum_emulator.so").exists():
        pytest.skip("only the emulator's libraries can be hidden")
    for path in emulator.glob("lib*.so.*"):
        if not path.name.startswith(libraries):
            (folder / path.name).symlink_to(path)
    monkeypatch.setenv("PLANUM_CUDA_LIBRARY_PATH", str(folder))
