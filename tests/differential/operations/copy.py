"""Copies and conversions, which are exact, and fused functions on their own."""

import numpy as np

import dtypes
import planum
from case import Run
from dtypes import FLOAT4
from estimates import Estimate, require_identical
from functions import Function
from operands import array_of


def check(case):
    choices = case.choices
    rank = choices.pick("rank", (1, 2, 2, 3, 3, 4, 5, 6, 0))
    shape = choices.extents("length", rank, case.budget(300, 10_000, 1_000_000))
    execution = case.execution()
    if choices.chance("fused", 0.3):
        check_function(case, shape, execution)
    else:
        check_conversion(case, shape, execution)


def where_they_are(execution, src, out):
    """A copy runs where its arrays are, so one between host arrays takes no GPU."""
    devices = {each.memory.device for each in (src, out) if each is not None}
    return None if isinstance(execution, planum.ExecutionCUDA) and devices == {"cpu"} else execution


def check_conversion(case, shape, execution):
    choices = case.choices
    known = [*dtypes.UNPACKED, FLOAT4] if shape else dtypes.UNPACKED
    source = case.dtype = choices.pick("dtype", known)
    targets = [each for each in known if each.is_complex or not source.is_complex]
    if source is FLOAT4:
        targets = [each for each in targets if not each.is_complex]
    target = choices.pick("out.dtype", [source, *targets], usual=0.4)
    source_shape = out_shape = shape
    if FLOAT4 in (source, target):
        source_shape = shape = (*shape[:-1], 2 * shape[-1])
        out_shape = out_shape if target is FLOAT4 else shape
    elif choices.chance("broadcasts", 0.15):
        source_shape = case.broadcastable("src", shape, usual=0.2)
    elif 0 not in shape and choices.chance("reshapes", 0.1):
        source_shape = shape[::-1]
    for run in case.runs():
        values = extreme_values(case, source_shape, source)
        src = case.given("src", values, source, repeated=range(len(source_shape)))
        out = case.output(out_shape, target, over=src, is_optional=source_shape == shape)
        execution = where_they_are(execution, src, out)
        arguments = {"out": array_of(out), "dtype": target.name, "execution": execution}
        if run is Run.ONE_SHOT:
            returned = planum.copy(src.array, **arguments)
        elif run is Run.NEW_PLAN:
            plan = case.enter_context(planum.Copy(src.array, **arguments))
            returned = plan.execute()
        else:
            returned = plan.execute(src.array, out=array_of(out))
        is_whole = src.values.size == np.prod(shape)
        values = src.values.reshape(shape) if is_whole else np.broadcast_to(src.values, shape)
        actual, _ = case.result(returned, out, target)
        require_identical(actual, target.decode(target.encode(values)))


def extreme_values(case, shape, dtype):
    """Of every size, with few digits so that roundings tie, and with NaN and infinities."""
    random = case.random
    if dtype.kind == "b":
        return case.sample(shape, dtype)
    if dtype.is_integer:
        return random.integers(-(2**63), 2**63, shape) >> random.integers(0, 64, shape)
    parts = (*shape, 1 + dtype.is_complex)
    reach = case.choices.pick("reach", (2, 20, 70, 160), free=True)
    digits = 2.0 ** random.integers(1, 54, parts)
    values = np.rint(random.standard_normal(parts) * digits) / digits
    values = np.ldexp(values, random.integers(-reach, reach, parts))
    specials = random.choice([np.nan, np.inf, -np.inf], 3)[: values.size // 4]
    values.flat[random.integers(max(values.size, 1), size=specials.size)] = specials
    return values.view(np.complex128 if dtype.is_complex else np.float64)[..., 0]


def check_function(case, shape, execution):
    dtype = case.dtype = case.choices.pick("dtype", dtypes.FLOATS)
    working = dtypes.common(dtype)
    epilog = Function(case, "epilog", shape, working, usual=0)
    targets = [each for each in dtypes.FLOATS if each.is_complex or not epilog.is_complex]
    target = case.choices.pick("out.dtype", targets)
    for run in case.runs():
        src = case.input("src", shape, dtype, may_hold_nan=True)
        out = case.output(shape, target, over=src)
        epilog.renew()
        execution = where_they_are(execution, src, out)
        arguments = {"dtype": target.name, "epilog": epilog.fused, "execution": execution}
        if run is Run.ONE_SHOT:
            returned = planum.copy(src.array, array_of(out), **arguments)
        elif run is Run.NEW_PLAN:
            plan = case.enter_context(planum.Copy(src.array, array_of(out), **arguments))
            returned = plan.execute()
        else:
            plan.reset_operands(src=src.array, out=array_of(out))
            returned = plan.execute()
        expected = epilog(Estimate(dtypes.widened(src.values, working)))
        expected.require(*case.result(returned, out, target))
