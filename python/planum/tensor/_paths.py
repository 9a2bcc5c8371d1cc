"""Subscripts in both of NumPy's forms, and the order in which operands are contracted."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from .. import _core
from .._options import checked_integer
from ._options import OPERATION

_LARGEST = 2**31 - 1
_ELLIPSIS = -1
# The names of NumPy's and opt_einsum's searches.
_SEARCHES = (
    *(
        "auto",
        "auto-hq",
        "optimal",
        "greedy",
        "eager",
        "opportunistic",
        "dp",
        "dynamic-programming",
    ),
    *("branch-1", "branch-2", "branch-all", "random-greedy", "random-greedy-128"),
)


@dataclass(frozen=True)
class PathSearch:
    """How a path is sought for more than 9 operands. Fewer always get the best one.

    Attributes:
        restarts: How many greedy paths with random choices are tried; by default one for every
            12 operands, up to 6.
        seed: Of those choices.
    """

    restarts: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class PathInfo:
    """An order of contractions.

    Attributes:
        path: In opt_einsum's format.
        flops: Two for each product that is summed, and one for each that is not.
        largest_intermediate: In elements.
    """

    path: list[tuple[int, ...]]
    flops: float
    largest_intermediate: float


Optimize: TypeAlias = bool | str | PathSearch | Sequence[Any] | None

_DEFAULT_SEARCH = _core.PathOptions(None, None, 0)


def _to_numbers(what: str, given: Any) -> list[int]:
    if isinstance(given, str | bytes) or not hasattr(given, "__iter__"):
        raise TypeError(f"[{OPERATION}] {what} is {given!r}; give a list of integers")
    return [
        _ELLIPSIS
        if item is ...
        else checked_integer(OPERATION, f"an item of {what}", item, 0, _LARGEST)
        for item in given
    ]


def split_arguments(arguments: Sequence[Any]) -> tuple[_core.Subscripts, Sequence[Any]]:
    """The subscripts and the operands: after a text, or each before its list of labels."""
    if len(arguments) < 2:
        raise ValueError(f"[{OPERATION}] give the subscripts and at least one operand")
    first = arguments[0]
    if isinstance(first, str | bytes):
        text = first if isinstance(first, str) else first.decode(errors="replace")
        return _core.Subscripts(text.encode(errors="replace").decode()), arguments[1:]
    inputs = [
        _to_numbers(f"the labels of operand {number}", labels)
        for number, labels in enumerate(arguments[1::2])
    ]
    output = _to_numbers("the result's labels", arguments[-1]) if len(arguments) % 2 else None
    return _core.Subscripts(inputs, output), arguments[: 2 * len(inputs) : 2]


def to_search(optimize: Optimize) -> _core.PathOptions:
    """Every search that NumPy or opt_einsum names gets Planum's own, and so does False."""
    if optimize is None or (
        isinstance(optimize, bool | str) and optimize in (False, True, *_SEARCHES)
    ):
        return _DEFAULT_SEARCH
    if isinstance(optimize, PathSearch):
        restarts = optimize.restarts
        if restarts is not None:
            restarts = checked_integer(OPERATION, "restarts", restarts, 0, _LARGEST)
        seed = checked_integer(OPERATION, "the seed", optimize.seed, 0, 2**64 - 1)
        return _core.PathOptions(None, restarts, seed)
    if isinstance(optimize, str) or not isinstance(optimize, Sequence):
        raise ValueError(
            f"[{OPERATION}] optimize is {optimize!r}; give True, a PathSearch or a path"
        )
    if len(optimize) == 2 and isinstance(optimize[0], str) and optimize[0] in _SEARCHES:
        return _DEFAULT_SEARCH  # NumPy's name with a limit on memory, for which we slice.
    steps = optimize[1:] if optimize and str(optimize[0]) == "einsum_path" else optimize
    return _core.PathOptions([_to_numbers("a step of the path", step) for step in steps], None, 0)


def find_path(*arguments: Any, optimize: Optimize = True) -> PathInfo:
    """The path that `einsum` would take. An operand may be given as the tuple of its shape."""
    subscripts, operands = split_arguments(arguments)
    shapes = [tuple(map(operator.index, getattr(each, "shape", each))) for each in operands]
    return PathInfo(*_core.find_path(subscripts, shapes, to_search(optimize)))
