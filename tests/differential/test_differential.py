"""Some random cases, and proof that the command finds, shrinks and survives faults."""

import os
import re

import numpy as np
import pytest

import planum
import run
from operations import OPERATIONS
from shrinking import shrink


def counts_in(output, operation):
    """The cases that passed, were declined and failed, over all engines."""
    rows = re.findall(rf"^{operation} +\w* +(\d+) +(\d+) +(\d+)$", output, re.MULTILINE)
    return np.array(rows, int).reshape(-1, 3).sum(axis=0)


def test_a_sample_of_cases_passes(capsys):
    status = run.main(["--seed", "1", "--cases", "3000"])
    output = capsys.readouterr().out
    assert status == 0, output
    assert all(counts_in(output, operation)[0] > 0 for operation in OPERATIONS), output


def spoil_long_transforms():
    right = planum.fft.fft

    def wrong(x, *arguments, **keywords):
        if max(x.shape, default=0) >= 7:
            keywords["norm"] = "forward" if keywords.get("norm") != "forward" else "ortho"
        return right(x, *arguments, **keywords)

    planum.fft.fft = wrong


def crash_in_einsum():
    planum.tensor.einsum = lambda *arguments, **keywords: os._exit(3)


@pytest.mark.parametrize(
    ("operation", "fault", "symptom"),
    [("fft", spoil_long_transforms, "wrong"), ("einsum", crash_in_einsum, "ended with status 3")],
)
def test_a_planted_fault_is_found_and_can_be_replayed(capsys, operation, fault, symptom):
    cases = "100" if operation == "fft" else "3"
    flags = ["--operation", operation, "--cases", cases, "--shrink-seconds", "1"]
    assert run.main(flags, prepare=fault) == 1
    output = capsys.readouterr().out
    assert symptom in output
    case = re.search(r"--replay (\S+)", output)[1]
    assert run.main(["--replay", case], prepare=fault) == 1
    assert run.main(["--replay", case]) == 0


def test_a_regular_matrix_whose_unpivoted_factors_grow_is_solved():
    case = "sparse_solver:values=3,b.dtype=2,order0=223,reordering_algorithm=3,"
    case += "matching_algorithm=2,pivot_type=3,shuffled=1,pattern=1"
    assert run.main(["--replay", case]) == 0


def test_shrinking_ends_at_the_least_choices_that_fail():
    def fails(numbers):
        return numbers if numbers["rows"] >= 37 and numbers["dtype"] != 0 else None

    smallest = shrink({"rows": 900, "columns": 55, "dtype": 6}, fails, seconds=60)
    assert smallest == {"rows": 37, "columns": 0, "dtype": 1}
