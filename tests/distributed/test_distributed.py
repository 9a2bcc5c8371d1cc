"""Starts the ranks for the files named ranks_*, and tests what needs no ranks."""

import itertools
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from support import hide_emulated, needs_gpu, run_on_ranks, run_python

distribution = pytest.importorskip("planum.distributed", exc_type=ImportError).distribution
FOLDER = Path(__file__).parent


def run_tests(count, *names):
    options = [
        "-q",
        "-rN",
        "--color=no",
        "--noconftest",
        "-p",
        "on_ranks",
        "-p",
        "no:cacheprovider",
        "-p",
        "no:hypothesispytest",
    ]
    paths = [str(FOLDER / f"ranks_{name}.py") for name in names]
    output = run_on_ranks(count, sys.executable, "-m", "pytest", *options, *paths, cwd=FOLDER)
    assert len(re.findall(r"\d+ passed", output)) == count


def test_every_operation_on_1_2_3_4_and_6_ranks():
    run_tests(6, "redistribute", "fft", "matmul", "dense", "sparse")


@needs_gpu
def test_gpu_operands():
    run_tests(3, "gpu")


def test_without_nccl_and_cublasmp_the_host_steps_in(tmp_path, monkeypatch):
    hide_emulated(("libnccl", "libcublasmp"), tmp_path, monkeypatch)
    program = """
import numpy as np, planum
from mpi4py import MPI
from planum import distributed
from planum.distributed.distribution import Slab

distributed.initialize(0, MPI.COMM_WORLD)
a = planum.Tensor.from_array(np.ones((3, 3))).to("cuda")
product = distributed.linalg.advanced.matmul(a, a, distributions=[Slab.X] * 3)
print(distributed.get_context().nccl_available, np.asarray(product.to("cpu")).sum())
"""
    assert run_on_ranks(1, sys.executable, "-c", program).split() == ["False", "27.0"]


def test_the_rest_of_planum_loads_no_mpi():
    maps = run_python("import planum.linalg, planum.sparse; print(open('/proc/self/maps').read())")
    assert "libplanum.so" in maps.stdout
    assert "libmpi" not in maps.stdout


def test_block_cyclic_indices_follow_the_definition():
    for length, block, processes, first in itertools.product(
        [0, 1, 10, 23], [1, 4, 30], [1, 3, 4], [0, 2]
    ):
        first %= processes
        spread = distribution.BlockCyclic(
            distribution.ProcessGrid(shape=[processes]), [block], first_process=[first]
        )
        owners = (np.arange(length) // block + first) % processes
        for rank in range(processes):
            own = np.flatnonzero(owners == rank)
            assert distribution.numroc(length, block, rank, first, processes) == len(own)
            assert spread.shape(rank, [length], nranks=processes) == own.shape
            assert list(spread.indices(rank, [length], nranks=processes)[0]) == list(own)
            for place, index in enumerate(own):
                assert spread.locate([index], [length], nranks=processes) == (rank, (place,))


def test_grids_slabs_and_huge_sizes():
    for layout, ranks in {"COL_MAJOR": [0, 2, 4, 1, 3, 5], "ROW_MAJOR": range(6)}.items():
        blocks = distribution.BlockNonCyclic(distribution.ProcessGrid(shape=(2, 3), layout=layout))
        assert [blocks.locate(at, (2, 3), nranks=6)[0] for at in np.ndindex(2, 3)] == list(ranks)
    assert [distribution.Slab.Y.shape(rank, (2, 6), nranks=4)[1] for rank in range(4)] == [
        2,
        2,
        1,
        1,
    ]
    assert distribution.numroc(2**57, 2**56, 1, 0, 2**31 - 1) == 2**56


@pytest.mark.parametrize(
    ("grid", "blocks", "first", "reason"),
    [
        ({"shape": (2, 2)}, (1, 1), None, "give a layout"),
        ({"shape": (5, 1)}, (1, 1), None, "of 1 to 4 ranks"),
        ({"shape": (2, 1)}, (0, 1), None, "block sizes"),
        ({"shape": (2, 1)}, (1, 1), (2, 0), "not in the grid"),
        ({"process_array": [[1, 1]]}, (1, 1), None, "at most once"),
    ],
)
def test_impossible_distributions(grid, blocks, first, reason):
    with pytest.raises(ValueError, match=reason):
        distribution.BlockCyclic(
            distribution.ProcessGrid(**grid), blocks, first_process=first
        ).shape(0, (4, 4), nranks=4)
