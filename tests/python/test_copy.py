"""`planum.copy` and `Copy` on NumPy's arrays, and through a GPU where there is one."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import planum
from planum import Copy, Tensor, copy
from support import DTYPES, needs_gpu, random_array

NARROW = [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
RECORD = np.dtype([("id", "u2"), ("position", "f4", 3), ("flag", "?")])


def assert_same(actual, expected):
    """Bit for bit."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert actual.tobytes() == expected.tobytes()


def converted(values, dtype, device):
    return np.asarray(copy(Tensor.from_array(values).to(device), dtype=dtype).to("cpu"))


def finite_values(dtype):
    size = np.dtype(dtype).itemsize
    values = np.arange(1 << 8 * size, dtype=f"u{size}").view(dtype)
    with np.errstate(invalid="ignore"):
        return values[np.isfinite(values.astype("f4"))]


def around_ties(dtype, wide):
    """Every value of `dtype`, every tie between two, and the neighbours of the ties."""
    exact = np.unique(finite_values(dtype).astype(wide))
    ties = exact[:-1] / 2 + exact[1:] / 2
    return np.concatenate([exact, ties, np.nextafter(ties, -np.inf), np.nextafter(ties, np.inf)])


@st.composite
def views(draw):
    shape = draw(arrays.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=9))
    whole = random_array(shape, draw(st.sampled_from(DTYPES)))
    view = whole[(..., *(draw(st.slices(side)) for side in shape))]
    return view.transpose(draw(st.permutations(range(view.ndim))))


@given(views())
def test_any_view_gives_a_contiguous_copy(x):
    result = copy(x)
    assert type(result) is np.ndarray
    assert result.flags.c_contiguous
    assert not np.shares_memory(result, x)
    assert_same(result, x)


def test_out_broadcasts_reshapes_and_converts():
    x = np.arange(6).reshape(2, 3)
    out = np.zeros((4, 2, 6), "f4")
    view = out[:, ::-1, ::2]
    assert copy(x, view) is view
    assert_same(view, np.broadcast_to(x, view.shape).astype("f4"))
    assert not out[..., 1::2].any()
    assert_same(copy(x.T, np.empty((2, 3), int, order="F")), x.T.reshape(2, 3))
    assert_same(copy(2.5, np.empty(3, "c8")), np.full(3, 2.5, "c8"))
    assert_same(copy([[1, 2], [3, 4]], dtype=float), [[1.0, 2.0], [3.0, 4.0]])


def test_overlap():
    x = random_array((70, 70))
    expected = x.T[::-1].copy()
    copy(x.T[::-1], x)
    assert_same(x, expected)
    with pytest.raises(ValueError, match="out"):
        copy(x[0], np.lib.stride_tricks.as_strided(x, (3, 70), (4, 4)))


def test_standard_conversions_agree_with_numpy():
    for source, target in itertools.product(DTYPES, repeat=2):
        if source.startswith("complex") and not target.startswith("complex"):
            continue
        x = random_array((5, 70), source).T
        x = np.abs(x) if target.startswith("u") and x.dtype.kind == "f" else x
        assert_same(copy(x, dtype=target), x.astype(target))


@pytest.mark.parametrize("dtype", NARROW)
def test_narrow_floats_agree_with_ml_dtypes(device, dtype):
    values = around_ties(dtype, "f4")
    assert_same(converted(values, dtype, device), values.astype(dtype))
    narrow = finite_values(dtype)
    for wide in ("f4", "f8"):
        assert_same(converted(narrow, wide, device), narrow.astype(wide))


@pytest.mark.parametrize("dtype", NARROW)
def test_doubles_are_rounded_once(device, dtype):
    exact = np.unique(finite_values(dtype).astype("f8"))
    ties = exact[:-1] / 2 + exact[1:] / 2
    for direction, nearest in [(-np.inf, exact[:-1]), (np.inf, exact[1:])]:
        result = converted(np.nextafter(ties, direction), dtype, device)
        assert np.array_equal(result.astype("f8"), nearest)


def test_four_bit_floats_agree_with_ml_dtypes(device):
    exact = np.unique(np.arange(16, dtype="u1").view(ml_dtypes.float4_e2m1fn).astype("f4"))
    ties = exact[:-1] / 2 + exact[1:] / 2
    values = np.concatenate([exact, [-0.0], ties, ties - 1e-3, ties + 1e-3]).astype("f4")
    expected = values.astype(ml_dtypes.float4_e2m1fn)
    packed = copy(Tensor.from_array(values).to(device), dtype="float4_e2m1fn_x2")
    codes = expected.view("u1")
    assert_same(packed.view("uint8").to("cpu"), codes[::2] | codes[1::2] << 4)
    assert_same(packed.to("cpu", "float32"), expected.astype("f4"))


def test_what_overflow_gives(device):
    values = np.array([1e30, -1e30, np.inf, np.nan], "f4")
    for dtype, expected in [
        ("float16", [np.inf, -np.inf, np.inf, np.nan]),
        ("float8_e5m2", [np.inf, -np.inf, np.inf, np.nan]),
        ("float8_e4m3fn", [np.nan] * 4),
        ("int8", [127, -128, 127, 0]),
        ("uint32", [2**32 - 1, 0, 2**32 - 1, 0]),
        ("bool", [1, 1, 1, 1]),
    ]:
        np.testing.assert_array_equal(converted(values, dtype, device).astype("f8"), expected)
    pairs = Tensor.from_array(values).to(device, "float4_e2m1fn_x2")
    assert_same(pairs.to("cpu", "float32"), np.array([6, -6, 6, 0], "f4"))
    assert_same(converted(np.array([300, -1]), "uint8", device), np.array([44, 255], "u1"))


def test_a_dtype_that_the_framework_lacks_gives_a_tensor():
    packed = copy(np.ones((3, 4), "f4"), dtype="float4_e2m1fn_x2")
    assert (type(packed), packed.shape) == (Tensor, (3, 2))
    assert copy(np.ones(2), dtype="bfloat16").dtype == ml_dtypes.bfloat16


@pytest.mark.parametrize("dtype", [RECORD, "S5", "U3", "M8[ms]", "m8[s]", np.longdouble, "V7"])
def test_items_that_are_not_numbers(dtype):
    size = np.dtype(dtype).itemsize
    x = np.random.default_rng(0).integers(1, 9, (20, 30 * size), "u1").view(dtype).T
    raw = f"V{size}"
    result = copy(x)
    assert result.dtype == x.dtype
    assert_same(result.view(raw), x.view(raw))
    out = np.zeros((30, 40), dtype)[:, ::2]
    with Copy(x, out) as plan:
        assert plan.execute().dtype == x.dtype
        assert_same(out.view(raw), x.view(raw))
        assert plan.execute(x[::-1], out=out) is out
    assert_same(out.view(raw), x[::-1].view(raw))


def test_records_go_to_a_device_and_back(device):
    x = np.arange(15 * 12, dtype="u1").view(RECORD)
    remote = Tensor.empty(12, "opaque15", device).copy_(x)
    assert_same(copy(remote[::-1], np.empty_like(x).view("V15")).view(RECORD), x[::-1])


def test_fields_and_other_byte_orders():
    records = np.zeros(7, RECORD)
    copy(np.arange(21).reshape(7, 3), records["position"])
    assert_same(copy(records["position"]), np.arange(21, dtype="f4").reshape(7, 3))
    swapped = np.arange(5, dtype=">i4")
    assert_same(copy(swapped, dtype="f4"), np.arange(5, dtype="f4"))
    assert_same(copy([4, 3, 2, 1, 0], swapped), np.arange(5, dtype=">i4")[::-1])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"out": np.empty(4)}, ValueError, "neither broadcasts"),
        ({"out": np.broadcast_to(0.0, 6)}, ValueError, "read-only"),
        ({"out": [0] * 6}, TypeError, "out is a list"),
        ({"out": np.empty(6), "dtype": "f4"}, TypeError, "dtype is float32, but out is float64"),
        ({"out": np.empty(6, "M8[s]")}, TypeError, "only copied"),
        ({"dtype": "float33"}, TypeError, "'float33' is not one of"),
        ({"dtype": ">f4"}, TypeError, "not one of"),
        ({"dtype": ml_dtypes.float4_e2m1fn}, TypeError, "float4_e2m1fn_x2"),
        ({"src": np.ones(6, complex), "dtype": float}, TypeError, "imaginary parts"),
        ({"src": np.ones(6, object)}, TypeError, "dtype object"),
        ({"src": np.ones(6, "M8[s]"), "out": np.empty(6, "M8[ms]")}, TypeError, "only copied"),
        ({"src": np.ones(6, "M8[s]"), "out": np.empty(6, "i8")}, TypeError, "only copied"),
        ({"src": np.ones(6, "M8[s]"), "dtype": "i8"}, TypeError, "only copied"),
        ({"src": np.ma.masked_equal([1, 2], 2)}, ValueError, "masked"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        copy(**{"src": np.ones(6), **arguments})


@needs_gpu
def test_a_copy_between_host_arrays_refuses_a_gpu():
    with pytest.raises(ValueError, match="this copy runs on cpu, not on cuda"):
        copy(np.ones(6), execution="cuda")


def test_a_plan_sees_its_operands_and_takes_others(device):
    x = Tensor.from_array(random_array((90, 70))).to(device)
    other = Tensor.from_array(random_array((70, 90), seed=1)).to(device)
    out = Tensor.empty((70, 90), "float64", device)
    with Copy(x.T, out) as plan:
        plan.plan()
        assert plan.device.startswith(device)
        x[...] = 2
        assert plan.execute() is out
        assert_same(out.to("cpu"), np.full((70, 90), 2.0))
        assert_same(plan.execute(other).to("cpu"), np.asarray(other.to("cpu"), "f8"))
        with pytest.raises(ValueError, match=r"\(90, 70\)"):
            plan.execute(x)
        second = Tensor.empty((70, 90), "float64", device)
        plan.reset_operands(src=other[::-1], out=second)
        assert plan.execute() is second
        assert_same(second.to("cpu"), np.asarray(other.to("cpu"), "f8")[::-1])
        plan.release_operands()
        with pytest.raises(RuntimeError, match="src was released"):
            plan.execute()
    with pytest.raises(RuntimeError, match="freed"):
        plan.execute()


def test_a_temporary_obeys_the_memory_limit():
    x = random_array((300, 200)).T
    out = np.empty((200, 300), "f4").T
    with pytest.raises(MemoryError, match="memory_limit"):
        Copy(x, out, options={"memory_limit": "1KB"})
    with Copy(x, out, execution=planum.ExecutionCPU(num_threads=1)) as plan:
        assert plan.memory_needs().workspace >= x.nbytes
        assert_same(plan.execute(release_workspace=True), x.reshape(300, 200))
