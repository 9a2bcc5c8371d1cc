"""Convolutions and correlations, against SciPy's transforms in higher precision."""

import math

import numpy as np
import scipy.fft

import dtypes
import planum
from case import Run
from estimates import Estimate, norm, transform_roundoff
from operands import array_of


def check(case):
    choices = case.choices
    mode = choices.pick("mode", ("full", "same", "valid", "circular"))
    correlates = choices.chance("correlates", 0.4)
    count = choices.pick("convolved", (1, 2, 3), usual=0.55)
    rank = count + choices.below("batched", 3)
    axes = tuple(choices.permutation("axes", rank, usual=0.2)[rank - count :])
    budget = case.budget(200, 3000, 100_000)
    room = budget ** choices.pick("share", (1, 0.75, 0.5)) if rank > count else budget
    samples = choices.extents("samples", count, room, empty=0, free=False)
    taps_room = room ** choices.pick("taps.share", (0.3, 0.6, 1))
    taps = choices.extents("taps", count, taps_room, empty=0, free=False)
    if mode == "valid" and count > 1:
        ordered = [sorted(pair) for pair in zip(samples, taps, strict=True)]
        taps, samples = zip(*ordered, strict=True)
        if choices.chance("swapped", 0.2):
            samples, taps = taps, samples

    def full_size():
        return math.prod(n + m - 1 for n, m in zip(samples, taps, strict=True))

    # The lengths of the two operands peak on different axes, so the result can be far larger.
    while full_size() > 100 * budget:
        samples = [math.ceil(n / 2) for n in samples]
        taps = [math.ceil(m / 2) for m in taps]
    full = full_size()
    batch = choices.extents("batch", rank - count, budget / full)

    def shape_of(name, lengths):
        ones = choices.pick(f"{name}.ones", range(4), usual=0.7 if name == "x" else 0)
        rows = iter(1 if ones >> place & 1 else n for place, n in enumerate(batch))
        return [lengths[axes.index(axis)] if axis in axes else next(rows) for axis in range(rank)]

    x_dtype = case.dtype = choices.pick("dtype", dtypes.MIXED)
    h_dtype = choices.pick("h.dtype", [x_dtype, *dtypes.MIXED], usual=0.6)
    working = dtypes.common(x_dtype, h_dtype)
    case.note(mode=mode, axes=axes, correlates=correlates)
    execution = case.execution(cuda=("fused", "split", "cufft"))
    function = planum.fft.correlate if correlates else planum.fft.convolve
    planner = planum.fft.Correlation if correlates else planum.fft.Convolution

    for run in case.runs():
        x = case.input("x", shape_of("x", samples), x_dtype, may_hold_nan=True)
        h = case.input("h", shape_of("h", taps), h_dtype)
        expected = convolve(x.values, h.values, axes, mode, correlates, working)
        out = case.output(expected.values.shape, working, over=x)
        arguments = {"axes": axes, "mode": mode, "out": array_of(out), "execution": execution}
        if run is Run.ONE_SHOT:
            returned = function(x.array, h.array, **arguments)
        elif run is Run.NEW_PLAN:
            plan = case.enter_context(planner(x.array, h.array, **arguments))
            returned = plan.execute()
        else:
            plan.reset_operands(x=x.array, h=h.array)
            returned = plan.execute(out=array_of(out))
        expected.require(*case.result(returned, out, working))


def convolve(x, h, axes, mode, correlates, working):
    x = dtypes.widened(x, working)
    h = dtypes.widened(h, working)
    if correlates:
        h = np.flip(h, axes).conj()
    sizes = [scipy.fft.next_fast_len(x.shape[axis] + h.shape[axis] - 1) for axis in axes]
    values = scipy.fft.fftn(x, sizes, axes) * scipy.fft.fftn(h, sizes, axes)
    values = scipy.fft.ifftn(values, axes=axes)
    folds = 1
    for axis in axes:
        n = x.shape[axis]
        m = h.shape[axis]
        if mode == "circular":
            values = wrapped(values, axis, n, m - 1 if correlates else 0)
            folds *= math.ceil(m / n)
        else:
            first, length = {
                "full": (0, n + m - 1),
                "same": ((m - 1) // 2, n),
                "valid": (min(n, m) - 1, abs(n - m) + 1),
            }[mode]
            values = values.take(np.arange(first, first + length), axis)
    # Each of three transforms errs by its roundoff times the two norms. A filter that wraps has
    # a norm of up to the root of its folds times its own.
    error = 3 * transform_roundoff(math.prod(sizes), working) * norm(x, axes) * norm(h, axes)
    return Estimate(values if working.is_complex else values.real, error * folds**0.5, axes)


def wrapped(values, axis, length, first):
    """Sums the values whose indices are equal modulo `length`, with `first` as index 0."""
    values = np.moveaxis(values, axis, -1)
    turns = math.ceil(values.shape[-1] / length)
    padded = np.zeros((*values.shape[:-1], turns * length), values.dtype)
    padded[..., : values.shape[-1]] = values
    sums = padded.reshape(*values.shape[:-1], turns, length).sum(-2)
    return np.moveaxis(np.roll(sums, -first, -1), -1, axis)
