"""The order in which a network is contracted."""

import itertools
import math

import numpy as np
import opt_einsum
import pytest

from planum.tensor import Einsum, PathInfo, PathSearch, einsum, find_path


def random_network(count, seed):
    random = np.random.default_rng(seed)
    terms = [[] for _ in range(count)]
    for label in range(3 * count // 2):
        for operand in random.choice(count, 2, replace=False):
            terms[operand].append(label)
    sizes = random.integers(2, 6, 3 * count // 2)
    return [each for term in terms for each in (tuple(sizes[term]), term)]


def all_paths(count):
    steps = [itertools.combinations(range(left), 2) for left in range(count, 1, -1)]
    return itertools.product(*steps)


@pytest.mark.parametrize("seed", range(6))
def test_few_operands_get_the_best_path(seed):
    network = random_network(5, seed)
    least = min(find_path(*network, optimize=path).flops for path in all_paths(5))
    assert find_path(*network).flops == least


def test_flops_and_sizes_of_a_known_path():
    shapes = [(10, 200), (200, 3), (3, 40)]
    assert find_path("ab,bc,cd->ad", *shapes) == PathInfo([(0, 1), (0, 1)], 14_400, 400)
    assert find_path("ab,bc,cd->ad", *shapes, optimize=[(1, 2), (0, 1)]).flops == 208_000
    plan = Einsum("ab,bc,cd->ad", *map(np.ones, shapes))
    assert plan.path.flops == 14_400
    assert "ab,bc->" in plan.describe()


def test_restarts_are_seeded_and_only_help():
    network = random_network(200, 0)
    plain, first, second = (
        find_path(*network, optimize=PathSearch(restarts, seed=5)) for restarts in (0, 50, 50)
    )
    assert first == second
    assert first.flops < plain.flops
    assert find_path(*network, optimize=first.path) == first
    for seed in range(20):
        network = random_network(40, seed)
        flops = [find_path(*network, optimize=PathSearch(count)).flops for count in range(12)]
        assert flops == sorted(flops, reverse=True)


def ring(count, seed, *, has_batch=False):
    """The text and shapes of a ring with chords. A batch is a label of all, and of the result."""
    random = np.random.default_rng([count, seed])
    terms = [[number, (number + 1) % count] for number in range(count)]
    for label, ends in enumerate(random.permutation(count).reshape(-1, 2), count):
        for end in ends:
            terms[end].append(label)
    batch = [2 * count] if has_batch else []
    sizes = random.integers(2, 9, 2 * count + 1)
    *inputs, output = ("".join(map(opt_einsum.get_symbol, term + batch)) for term in [*terms, []])
    return f"{','.join(inputs)}->{output}", [tuple(sizes[term + batch].tolist()) for term in terms]


def opt_einsums_flops(text, shapes, optimize):
    return opt_einsum.contract_path(text, *shapes, shapes=True, optimize=optimize)[1].opt_cost


@pytest.mark.parametrize("count", [16, 30, 50])
def test_no_ring_takes_more_flops_than_with_opt_einsum(count):
    for seed in range(60):
        text, shapes = ring(count, seed)
        path = find_path(text, *shapes).path
        assert opt_einsums_flops(text, shapes, path) <= opt_einsums_flops(text, shapes, "auto")


@pytest.mark.parametrize("has_batch", [False, True])
def test_a_dozen_operands_get_nearly_the_best_path(has_batch):
    """Greedy paths alone are 6% worse."""
    ratios = []
    for seed in range(20):
        text, shapes = ring(12, seed, has_batch=has_batch)
        found = find_path(text, *shapes, optimize=PathSearch(restarts=0))
        ratios.append(
            found.flops / find_path(text, *shapes, optimize=best_path(text, shapes)).flops
        )
    assert np.mean(ratios) < 1.03


def best_path(text, shapes):
    return opt_einsum.contract_path(text, *shapes, shapes=True, optimize="dp")[0]


@pytest.mark.parametrize("has_batch", [False, True])
@pytest.mark.parametrize("count", [10, 14, 24])
def test_a_rearranged_path_gives_the_right_values(count, has_batch):
    random = np.random.default_rng(count)
    for seed in range(5):
        text, shapes = ring(count, seed, has_batch=has_batch)
        operands = [random.uniform(0.5, 1, shape) for shape in shapes]
        expected = opt_einsum.contract(text, *operands)
        np.testing.assert_allclose(einsum(text, *operands), expected, rtol=1e-12)


@pytest.mark.parametrize("count", [8, 30])
def test_sizes_beyond_the_range_of_a_double_still_get_a_whole_path(count):
    pairs = list(itertools.combinations(range(count), 2))
    terms = [[label for label, pair in enumerate(pairs) if own in pair] for own in range(count)]
    network = [each for term in terms for each in ((2**62,) * len(term), term)]
    found = find_path(*network)
    assert len(found.path) == count - 1
    assert not math.isnan(found.flops)
    assert find_path(*network, optimize=found.path) == found
