"""Prints the flops of Planum's paths and the time to find them, beside opt_einsum's "auto"."""

import importlib
import timeit
from functools import partial

import numpy as np

import contraction_cases
import tables
from planum.tensor import find_path

REGULAR = [4, 6, 8, 10, 12, 16, 20, 30, 50, 100, 200]


def random_network(count: int, seed: int) -> tuple[str, list[contraction_cases.Shape]]:
    """A ring with random chords: three labels to an operand, of 2 to 8 values."""
    random = np.random.default_rng([count, seed])
    terms = [[number, (number + 1) % count] for number in range(count)]
    for label, ends in enumerate(random.permutation(count).reshape(-1, 2), count):
        for end in ends:
            terms[end].append(label)
    sizes = random.integers(2, 9, 2 * count)
    shapes = [tuple(int(sizes[label]) for label in term) for term in terms]
    return contraction_cases.as_text(terms, []), shapes


def compare(text: str, shapes: list[contraction_cases.Shape]) -> tuple[float, float, float]:
    """opt_einsum's flops over ours, both by its count; and our seconds and its."""
    peer = partial(importlib.import_module("opt_einsum").contract_path, text, *shapes, shapes=True)
    own = partial(find_path, text, *shapes)
    flops = float(peer(optimize="auto")[1].opt_cost) / float(peer(optimize=own().path)[1].opt_cost)
    own_time, peer_time = (min(timeit.repeat(each, number=1, repeat=5)) for each in (own, peer))
    return flops, own_time, peer_time


def main() -> None:
    # A single network takes too little time to outlast a disturbance, so it is repeated.
    named = contraction_cases.network_named
    groups = {name: [named(name)] * 20 for name in contraction_cases.NETWORKS}
    for count in REGULAR:
        groups[f"100 random of {count}"] = [random_network(count, seed) for seed in range(100)]
    rows = [["Networks", "Its flops over ours", "Worst", "Planum", "opt_einsum", "Times as fast"]]
    for name, networks in groups.items():
        results = np.array([compare(*network) for network in networks])
        flops, own, peer = np.exp(np.log(results).mean(axis=0))
        times = [tables.format_time(own), tables.format_time(peer), f"{peer / own:.1f}"]
        rows.append([name, f"{flops:.3g}", f"{results[:, 0].min():.3g}", *times])
    print(tables.markdown_table(rows))


if __name__ == "__main__":
    main()
