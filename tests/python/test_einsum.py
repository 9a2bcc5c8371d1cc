"""Contractions against NumPy's, on each device and by each engine."""

import gc
import itertools
import math
import string
import weakref

import ml_dtypes
import numpy as np
import pytest

import planum
from planum import tensor
from planum.tensor import Einsum, einsum, find_path
from products import dtype_of, values_of
from support import hide_emulated, needs_gpu, random_array, run_python, widened

ROUNDOFFS = 8
INEXACT = ["float32", "float64", "complex64", "complex128"]
ENGINES = {"cpu": [None, "packed", "matmul", "loops"], "cuda": [None, "direct", "matmul"]}


def put(values, device):
    """With the same order of axes in memory, where that can be had."""
    if device == "cpu":
        return values
    order = np.argsort([-abs(stride) for stride in values.strides], kind="stable")
    dense = planum.Tensor.from_array(values.transpose(order).copy()).to(device)
    return dense.permute(tuple(int(axis) for axis in np.argsort(order)))


def by(device, engine, threads=None):
    if device == "cpu":
        return planum.ExecutionCPU(engine=engine, num_threads=threads)
    return planum.ExecutionCUDA(engine=engine)


def assert_contracts(actual, text, arrays, dtype=None):
    """Each value is right to a few roundoffs of the sum of its terms' sizes."""
    expected = np.einsum(text, *map(widened, arrays), optimize="greedy")
    sizes = np.einsum(text, *(np.abs(widened(each)) for each in arrays), optimize="greedy")
    dtype = dtype or np.result_type(*arrays).name
    assert dtype_of(actual) == dtype
    assert values_of(actual).shape == expected.shape
    bound = ROUNDOFFS * float(ml_dtypes.finfo(dtype).eps) * sizes
    assert np.all(np.abs(values_of(actual) - expected) <= bound), text


def strided(random, shape, dtype):
    """Permuted, and perhaps with gaps or reversed."""
    order = random.permutation(len(shape))
    steps = random.choice([1, 1, 1, 2, -1], len(shape))
    padded = [shape[axis] * abs(steps[place]) for place, axis in enumerate(order)]
    whole = random.standard_normal([*padded, 2]) @ ([1, 1j] if "complex" in dtype else [1, 0])
    part = np.array(whole, dtype)[(*(slice(None, None, step) for step in steps), ...)]
    return part.transpose(np.argsort(order))


def random_case(seed, extents, most_operands):
    random = np.random.default_rng(seed)
    labels = list(string.ascii_lowercase[: random.integers(2, 7)])
    sizes = {label: int(random.choice(extents)) for label in labels}
    while math.prod(sizes.values()) > 300_000:
        sizes[max(sizes, key=sizes.get)] //= 2
    terms = [
        "".join(random.choice(labels, random.integers(0, len(labels) + 1), replace=False))
        for _ in range(random.integers(1, most_operands + 1))
    ]
    if seed % 5 == 0 and 0 < len(terms[0]) < 4:
        terms[0] += terms[0][0]
    used = sorted(set("".join(terms)))
    output = "".join(label for label in random.permutation(used) if random.random() < 0.6)
    dtypes = [INEXACT[seed % 4]] * len(terms)
    if seed % 7 == 0:
        dtypes = [str(random.choice(INEXACT)) for _ in terms]
    shapes = [[sizes[label] for label in term] for term in terms]
    if seed % 6 == 1 and shapes[-1] and len(set(terms[-1])) == len(terms[-1]):
        shapes[-1][0] = 1
    arrays = [strided(random, shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
    return ",".join(terms) + "->" + output, arrays, random


@pytest.mark.parametrize("extents", [[0, 1, 2, 2, 3, 3, 4, 5, 5, 7], [2, 8, 17, 24, 40, 130]])
def test_random_expressions_shapes_and_strides(device, extents):
    for seed in range(400 if device == "cpu" else 10):
        text, arrays, random = random_case(seed, extents, 2 + seed % 3)
        placed = [put(each, device) for each in arrays]
        for engine in ENGINES[device]:
            result = einsum(text, *placed, execution=by(device, engine, 1 + seed % 3))
            assert_contracts(result, text, arrays)
        out = put(strided(random, result.shape, dtype_of(result)), device)
        assert einsum(text, *placed, out=out) is out
        assert_contracts(out, text, arrays)


PAIRS = ["adb,cd->cba", "acd,db->cba", "dabe,ec->dcba", "dca,cbd->ba", "aged,cbfg->fedcba"]
PAIRS += ["fbea,ecfd->dcba", "bij,bjk->bik", "ijb,jkb->ikb", "ij,j->i", "ij,i->j", "ij,ij->"]


@pytest.mark.parametrize("text", PAIRS)
@pytest.mark.parametrize("dtype", INEXACT)
def test_pairs_of_many_blocks(device, text, dtype):
    labels = sorted(set(text) - set(",->"))
    extent = round((4e7 if device == "cpu" else 2e5) ** (1 / max(len(labels), 3)))
    sizes = {label: extent + place % 3 - 1 for place, label in enumerate(labels)}
    terms = text.split("->")[0].split(",")
    arrays = [random_array([sizes[label] for label in term], dtype) for term in terms]
    for engine in ENGINES[device][: 3 if device == "cpu" else 2]:
        result = einsum(text, *(put(each, device) for each in arrays), execution=by(device, engine))
        assert_contracts(result, text, arrays)


@needs_gpu
@pytest.mark.parametrize("dtypes", [("float32", "float32"), ("float32", "complex64")])
def test_a_gpu_packs_small_operands_of_a_large_result(dtypes):
    text, shapes = "zaged,cbzg->zedcba", [(2, 24, 5, 9, 20), (25, 20, 2, 5)]
    arrays = [random_array(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
    plan = Einsum(text, *(put(each, "cuda") for each in arrays))
    assert "after packing" in plan.describe()
    assert_contracts(plan.execute(), text, arrays)


def test_a_pair_needs_no_temporary_of_an_operands_size():
    a, b = np.empty((200, 200, 200), "float32"), np.empty((24, 200), "float32")
    for text in ("adb,cd->cba", "abd,cd->bca", "dab,cd->acb"):
        # Each thread has blocks of its own.
        plan = Einsum(text, a, b, execution={"name": "cpu", "num_threads": 1})
        assert plan.memory_needs().total < a.nbytes / 8


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("ij,jk", [(2, 3), (3, 4)]),
        ("ba", [(2, 3)]),
        ("aB", [(2, 3)]),
        ("ii", [(4, 4)]),
        ("...ij,...jk->...ik", [(5, 1, 2, 3), (4, 3, 2)]),
        ("i...j,j...", [(2, 5, 3), (3, 5)]),
        ("...j,jk->k", [(4, 2, 3), (3, 5)]),
        ("...,...", [(), (2, 3)]),
        (" i j , j -> i ", [(2, 3), (3,)]),
        (",i->i", [(), (3,)]),
        ("iij,jkk->ik", [(3, 3, 2), (2, 4, 4)]),
    ],
)
def test_numpys_forms(text, shapes):
    arrays = [np.asarray(random_array(shape, "float64")) for shape in shapes]
    assert_contracts(einsum(text, *arrays), text, arrays)


def test_interleaved_labels_lists_and_numbers():
    a, b = random_array((4, 2, 3), "float64"), random_array((3, 5), "float64")
    assert_contracts(einsum(a, [..., 900, 1], b, [1, 0]), "...ca,ab->...bc", [a, b])
    assert_contracts(einsum(a, [0, 1, 2], b, (2, 3), np.array([3, 0])), "abc,cd->da", [a, b])
    assert np.array_equal(einsum(",i,i", 2.0, [1.0, 2.0], [3.0, 4.0]), 22)
    assert isinstance(einsum(",ij->ij", 2.0, b), np.ndarray)


def test_numpys_keywords():
    a, b = random_array((4, 3)), random_array((3, 5))
    assert_contracts(einsum("ij,jk", a, b, dtype="float64"), "ij,jk", [a, b], "float64")
    assert einsum("ij,jk", a, b, order="F").flags.f_contiguous
    assert einsum("ji,kj", a.T, b.T, order="A").flags.f_contiguous
    assert einsum("ij,jk", a, b, order="A", casting="no").flags.c_contiguous
    for optimize in (False, "greedy", ("optimal", 100), np.einsum_path("ij,jk", a, b)[0]):
        assert_contracts(einsum("ij,jk", a, b, optimize=optimize), "ij,jk", [a, b])
    with pytest.raises(TypeError, match="operand 0 is float32, which the rule 'safe'"):
        einsum("ij,jk", a, b, dtype="float16", casting="safe")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_is_summed_in_single(device, dtype):
    kind = np.dtype(getattr(ml_dtypes, dtype, dtype))
    ones = put(np.ones((3, 4096), kind), device)
    result = einsum("ik,jk->ij", ones, ones)
    assert dtype_of(result) == dtype
    assert np.all(values_of(result) == 4096)


@pytest.mark.parametrize("shapes", [[(40, 30), (30, 20)], [(3, 4), (4, 5), (5, 20)], [(9, 20)]])
def test_alpha_addend_and_epilog(device, shapes):
    text = {1: "ij->ij", 2: "ij,jk->ik", 3: "ij,jk,kl->il"}[len(shapes)]
    arrays = [random_array(shape, "float64") for shape in shapes]
    addend, bias = random_array((shapes[0][0], 1), "float64"), random_array((20,), "float64")
    epilog = planum.fuse(lambda value, bias: (value + bias) * value, bias=put(bias, device))
    product = 2 * np.einsum(text, *arrays)
    value = product - 3 * addend
    for engine in ENGINES[device]:
        placed = [put(each, device) for each in arrays]
        execution = by(device, engine)
        plan = Einsum(text, *placed, addend=put(addend, device), epilog=epilog, execution=execution)
        result = values_of(plan.execute(alpha=2, beta=-3))
        np.testing.assert_allclose(result, (value + bias) * value, rtol=1e-12, atol=1e-11)
        result = values_of(einsum(text, *placed, alpha=2, execution=execution))
        np.testing.assert_allclose(result, product, rtol=1e-12, atol=1e-12)


def test_an_addend_times_zero_is_not_read(device):
    a, nan = put(np.eye(3), device), put(np.full((3, 3), np.nan), device)
    assert np.array_equal(values_of(einsum("ij,jk", a, a, addend=nan, beta=0)), np.eye(3))


def test_out_may_be_an_operand_or_the_addend(device):
    a = random_array((70, 70), "float64")
    own = put(a.copy(), device)
    einsum("ij,jk->ki", own, own, addend=own, out=own)
    np.testing.assert_allclose(values_of(own), (a @ a).T + a, atol=1e-12)


@pytest.mark.parametrize("text", ["ia,ja,ib,jb->ab", "ia,ja,ib,jb->", "ia,ja,ib,jb->ij"])
def test_past_the_memory_limit_it_works_in_slices(device, text):
    order = 900 if device == "cpu" else 64
    arrays = [random_array((order, order), "float64", seed) for seed in range(4)]
    placed = [put(each, device) for each in arrays]
    limit = arrays[0].nbytes
    plan = Einsum(text, *placed, options={"memory_limit": limit}, execution=by(device, None, 1))
    assert plan.memory_needs().total <= limit
    assert "slices" in plan.describe()
    assert_contracts(plan.execute(), text, arrays)
    np.testing.assert_allclose(
        values_of(plan.execute(alpha=-2)), -2 * values_of(plan.execute()), rtol=1e-9, atol=1e-7
    )


def test_a_plan_follows_its_operands():
    a, b = random_array((6, 5), "float64"), random_array((5, 4), "float64")
    scale = planum.fuse(lambda value, factor: value * factor, factor=2.0)
    with Einsum("ij,jk->ki", a, b, epilog=scale) as plan:
        first = plan.execute()
        a *= 3
        np.testing.assert_allclose(plan.execute(), 3 * first)
        scale.update(factor=4.0)
        plan.reset_operands(None, np.asfortranarray(-b))
        plan.autotune()
        np.testing.assert_allclose(plan.execute(), -6 * first)
        with pytest.raises(ValueError, match="operand 1"):
            plan.reset_operands(None, b[:, :2])
        with pytest.raises(ValueError, match="without the addend"):
            plan.reset_operands(addend=first)
        watched = weakref.ref(a)
        del a
        plan.release_operands()
        gc.collect()
        assert watched() is None
        with pytest.raises(RuntimeError, match="was released"):
            plan.execute()
    with pytest.raises(tensor.InvalidContractionState):
        plan.execute()


def test_hundreds_of_operands():
    matrices = [np.linalg.qr(np.random.default_rng(n).normal(size=(4, 4)))[0] for n in range(300)]
    arguments = [each for n, matrix in enumerate(matrices) for each in (matrix, [n, n + 1])]
    expected = np.eye(4)
    for matrix in matrices:
        expected = expected @ matrix
    np.testing.assert_allclose(einsum(*arguments), expected, atol=1e-13)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("i1,jk", "position 1 "),
        ("ij,jk-ik", "position 5 "),
        ("ij\uff0cjk", "position 2 "),
        ("é" * 30 + "a1", r"after '\[...\]é"),
        ("ij,j..k", "position 4 "),
        ("ij,jk->i->k", "position 8 "),
        ("ij,jk->i,k", "position 8 "),
        ("ij,jk->iz", "'z'"),
        ("ij,jk->ii", "'i'"),
        ("ij", "2 are given"),
        ("ijk,jk", "operand 0"),
        ("ij,ik", "label i .* 2 in operand 0.* 3 in operand 1"),
    ],
)
def test_wrong_subscripts(text, reason):
    with pytest.raises(ValueError, match=reason):
        einsum(text, np.ones((2, 3)), np.ones((3, 4)))


@pytest.mark.parametrize(
    ("keywords", "error", "reason"),
    [
        ({"optimize": [(0, 2)]}, ValueError, "path"),
        ({"optimize": [(0, 0)]}, ValueError, "path"),
        ({"optimize": "best"}, ValueError, "optimize"),
        ({"out": np.ones((2, 5))}, ValueError, r"\(2, 5\)"),
        ({"addend": np.ones(3)}, ValueError, r"addend is \(3,\)"),
        ({"beta": 2}, ValueError, "no addend"),
        ({"alpha": "2"}, TypeError, "alpha"),
        ({"alpha": 1j}, TypeError, "complex"),
        ({"order": "X"}, ValueError, "order"),
    ],
)
def test_wrong_arguments(keywords, error, reason):
    with pytest.raises(error, match=reason):
        einsum("ij,jk", np.ones((2, 3)), np.ones((3, 4)), **keywords)


def test_binary_and_ternary_contractions(device):
    a, b, c = (random_array((18, 18), "complex128", seed) for seed in range(3))
    x, y, z = (put(each, device) for each in (a, b, c))
    same, conj = tensor.Operator.OP_IDENTITY, tensor.Operator.OP_CONJ
    for engine, flags in itertools.product(ENGINES[device], [(conj, same), (conj, conj)]):
        result = tensor.binary_contraction(
            "ij,kj->ik",
            x,
            y,
            c=z,
            alpha=2j,
            beta=3,
            qualifiers=[*flags, same],
            execution=by(device, engine),
        )
        second = b.conj() if flags[1] == conj else b
        np.testing.assert_allclose(values_of(result), 2j * a.conj() @ second.T + 3 * c, atol=1e-11)
    result = tensor.ternary_contraction("ij,jk,kl", x, y, z, qualifiers=[same, conj, same, same])
    np.testing.assert_allclose(values_of(result), a @ b.conj() @ c, atol=1e-10)
    with pytest.raises(ValueError, match="no beta"):
        tensor.ternary_contraction("ij,jk,kl", x, y, z, d=z)


def test_options_and_preferences_of_nvmath():
    a, b = np.array([[1e8, 1, -1e8]] * 2, "float32"), np.ones((3, 4), "float32")
    options = tensor.ContractionOptions(
        compute_type=tensor.ComputeDesc.COMPUTE_64F(), result_layout="F"
    )
    with tensor.BinaryContraction("ij,jk->ik", a, b, options=options) as plan:
        plan.plan_preference.algo = tensor.ContractionAlgo.TTGT
        plan.plan()
        assert plan.engine == "matmul"
        result = plan.execute()
        assert result.dtype == "float32"
        assert result.flags.f_contiguous
        assert np.all(result == 1)
        plan.reset_operands(b=2 * b)
        assert np.all(plan.execute(alpha=2) == 4)


@pytest.mark.parametrize("dtype", ["float16", "bool", "int32", "complex64"])
def test_loops_convert_long_lines(dtype):
    a, b = random_array((3, 2500), dtype), random_array((3, 2500), "float64")
    for text in ("ij,ij->ij", "ij,ij->i", "ij,ij->j"):
        for first in (a, a[:, ::-1], np.broadcast_to(a[:, :1], a.shape)):
            assert_contracts(einsum(text, first, b, execution=by("cpu", "loops")), text, [first, b])


def test_a_complex_sum_keeps_an_infinity():
    values = np.ones((40, 40), complex)
    values[0, 0] = np.inf
    for text in ("ij->", "ii", "ij->i", "ij->j"):
        assert np.array_equal(einsum(text, values), np.einsum(text, values))


def test_dtype_with_out_sets_the_precision_of_the_sums():
    a, b = np.array([[1e8, 1, -1e8]] * 20, "float32"), np.ones((3, 20), "float32")
    assert np.all(einsum("ij,jk", a, b, dtype="f8", out=np.empty((20, 20), "float32")) == 1)


def test_other_strides_and_epilog_dtypes_plan_again():
    a = random_array((3, 3))
    weighted = planum.fuse(lambda value, weights: value * weights, weights=np.ones(3, "float32"))
    plan = Einsum("ij,jk", np.broadcast_to(np.float32(1), (3, 3)), a, epilog=weighted)
    plan.execute()
    plan.reset_operands(a, None)
    assert_contracts(plan.execute(), "ij,jk", [a, a])
    weighted.update(weights=np.full(3, 1e300))
    np.testing.assert_allclose(plan.execute(), widened(a @ a) * 1e300, rtol=1e-5)


def test_sums_over_one_operand_count_as_flops():
    assert find_path("ij,kl->", (2000, 3000), (2, 2)).flops == 6_000_005


def test_a_tight_limit_costs_threads_before_it_costs_the_kernel():
    arrays = [np.empty((200, 200, 200), "float32"), np.empty((200, 200), "float32")]
    limit = Einsum("adb,cd->cba", *arrays, execution=by("cpu", None, 1)).memory_needs().total + 4096
    options = {"memory_limit": limit}
    assert (
        "packed kernel"
        in Einsum("adb,cd->cba", *arrays, options=options, execution=by("cpu", None, 4)).describe()
    )


def test_complex32_can_be_asked_of_arrays_that_lack_it():
    a = np.array([[1 + 2j, 3], [0.5j, -1]], np.complex64)
    with Einsum("ij,jk", a, a, dtype="complex32") as plan:
        results = [plan.execute(), einsum("ij,jk", a, a, dtype="complex32")]
    for result in results:
        assert dtype_of(result) == "complex32"
        np.testing.assert_array_equal(values_of(result), a @ a)


@pytest.mark.parametrize("subscripts", ["ij->i", "ij->j", "ij->"])
def test_a_sum_keeps_a_complex_infinity_real(device, subscripts):
    a = np.ones((5, 7), np.complex64)
    a[1, 2] = np.inf
    assert np.array_equal(einsum(subscripts, a, execution=device), np.einsum(subscripts, a))


def test_without_cutensor_only_its_engine_is_refused(tmp_path, monkeypatch):
    hide_emulated(("libcutensor",), tmp_path, monkeypatch)
    output = run_python("""
import numpy as np, planum
a = np.ones((3, 3))
print(planum.tensor.einsum("ij,jk->ik", a, a, execution="cuda").sum())
try:
    planum.tensor.einsum("ij,jk->ik", a, a, execution=planum.ExecutionCUDA(engine="cutensor"))
except (ValueError, planum.DeviceError) as error:
    print(error)
""").stdout
    assert output.startswith("27.0")
    assert "cuTENSOR was not found" in output


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float16"])
def test_alpha_counts_in_each_run_of_a_narrow_product(device, dtype):
    a, b = (np.arange(32 * 48).reshape(shape) % 7 for shape in [(32, 48), (48, 32)])
    execution = {"name": device, "engine": "matmul"}
    operands = [each.astype(dtype) for each in (a, b)]
    with Einsum("ij,jk->ik", *operands, dtype="float64", execution=execution) as plan:
        for alpha in (-2, 1, 0, 0.75):
            assert np.array_equal(plan.execute(alpha=alpha), alpha * (a @ b))
