"""Shapes, types, structure and lists of products."""

import numpy as np
import pytest

import planum
from planum import linalg
from planum.linalg import DiagType, FillMode, advanced
from products import PRODUCT, A, B, C, K, M, N, assert_matches, dtype_of, gelu, values_of
from support import INEXACT, random_array, run_python, widened

GENERAL = linalg.GeneralMatrixQualifier.create()


@pytest.fixture(params=[linalg, advanced], ids=["generic", "advanced"])
def api(request):
    return request.param


def test_the_module_is_there_after_importing_the_package():
    run_python(
        "import planum; assert 'linalg' in dir(planum); planum.linalg.advanced.helpers.matmul"
    )
    with pytest.raises(AttributeError, match="no attribute 'linear'"):
        planum.linear  # noqa: B018


@pytest.mark.parametrize("dtype", ["float16", *INEXACT])
def test_types(place, dtype):
    a, b, c = (random_array(each.shape, dtype) for each in (A, B, C))
    alpha = 2 - 1j if "complex" in dtype else 2
    result = linalg.matmul(place(a), place(b), place(c), alpha=alpha, beta=np.float32(-0.5))
    assert isinstance(result, place.kind)
    assert_matches(result, alpha * widened(a) @ widened(b) - 0.5 * widened(c), dtype)


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("size", [2, 130])
@pytest.mark.parametrize("engine", ["packed", "openblas"])
def test_a_product_times_zero_is_not_read(dtype, size, engine):
    a = np.full((size, size), np.nan, dtype)
    out = a.copy()
    try:
        linalg.matmul(a, a, alpha=0, out=out, execution={"name": "cpu", "engine": engine})
    except ValueError as error:
        if "OpenBLAS" in str(error) or "takes this CPU for" in str(error):
            pytest.skip(str(error))
        raise
    assert np.array_equal(out, np.zeros_like(a))


def test_integers_are_exact(place):
    a, b = random_array((M, K), "int8"), random_array((K, N), "int8")
    result = advanced.matmul(place(a), place(b), options={"compute_type": 72})
    assert dtype_of(result) == "int32"
    assert np.array_equal(values_of(result), widened(a) @ widened(b))


@pytest.mark.parametrize(
    ("a", "b", "c", "dtype", "expected"),
    [
        (np.int8(100), np.int8(100), np.int8(1), "int32", 10001),
        (np.int8(100), np.int8(100), np.int64(2**40), "int64", 2**40 + 10000),
        (np.int8(3), np.float32(0.5), np.int32(1), "float64", 2.5),
        (np.int32(2**20), np.int32(2**20), np.int32(1), "float64", 2**40 + 1),
        (np.uint8(200), np.uint8(200), np.True_, "float64", 40001),
    ],
)
def test_an_integer_c_never_narrows_the_result(place, a, b, c, dtype, expected):
    result = linalg.matmul(*(place(np.full((1, 1), each)) for each in (a, b, c)))
    assert (dtype_of(result), values_of(result).item()) == (dtype, expected)


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"alpha": 0.5}, 0.5),
        ({"quantization_scales": {"d": 0.25}}, 0.25),
        ({"quantization_scales": {"b": np.float32([0.75])}}, 0.75),
        ({"epilog": "bias", "epilog_inputs": {"bias": np.float32([0.5])}}, 1.5),
        ({"epilog": "gelu"}, gelu(1.0)),
    ],
)
def test_an_int8_product_keeps_its_fractions(place, keywords, expected):
    one = place(np.int8([[1]]))
    assert_matches(advanced.matmul(one, one, **keywords), [[expected]], "float64")


@pytest.mark.parametrize(("options", "expected"), [(None, 4.5), ({"result_type": "int32"}, 4)])
def test_an_int8_plan_takes_a_fraction_later(options, expected):
    with advanced.Matmul(np.int8([[3]]), np.int8([[3]]), alpha=2, options=options) as plan:
        assert plan.execute().dtype == "int32"
        plan.reset_operands(alpha=0.5)
        assert plan.execute().item() == expected


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((K,), (K,)),
        ((K,), (3, K, N)),
        ((2, M, K), (K,)),
        ((2, 1, M, K), (3, K, N)),
        ((M, 0), (0, N)),
        ((0, K), (K, N)),
    ],
)
def test_shapes_follow_numpy(place, left, right):
    a, b = random_array(left), random_array(right, seed=1)
    assert_matches(linalg.matmul(place(a), place(b)), widened(a) @ widened(b))


def test_strides_lists_and_foreign_bytes(api):
    assert_matches(api.matmul(A[::-2], np.asfortranarray(B)[:, 1::3]), PRODUCT[::-2, 1::3])
    assert api.matmul([[1.0, 2.0]], [3, 4]).tolist() == [11]
    a, out = A.astype(">f4"), np.zeros((M, N), ">f4")
    with api.Matmul(a, B, out=out) as plan:
        plan.execute()
        a *= 2
        assert plan.execute() is out
    assert_matches(out.astype("f"), 2 * PRODUCT)


@pytest.mark.parametrize("shape", [(M, 1), (N,), (), (2, M, N)])
def test_c_broadcasts(api, shape):
    c = random_array(shape)
    assert_matches(api.matmul(A, B, c), PRODUCT + c)
    assert_matches(api.matmul(A, B, c * np.nan, beta=0), PRODUCT + 0 * c)


def test_out_and_inplace(api, place):
    a, b, c, out = place(A), place(B), place(C), place(np.asfortranarray(C))
    assert api.matmul(a, b, out=out) is out
    assert_matches(out, PRODUCT)
    assert api.matmul(a, b, c, beta=2, options={"inplace": True}) is c
    assert_matches(c, PRODUCT + 2 * C)
    with api.Matmul(a, b, c, beta=1, options=api.MatmulOptions(inplace=True)) as plan:
        other = place(C)
        plan.reset_operands(c=other)
        plan.execute()
        assert plan.execute() is other
    assert_matches(other, 2 * PRODUCT + C)
    assert_matches(c, PRODUCT + 2 * C)


def test_host_operands_on_each_device(api, device):
    with api.Matmul(A, B, execution=device) as plan:
        assert plan.device.startswith(device)
        assert_matches(plan.execute(), PRODUCT)
    result = api.matmul(A, B, execution=device)
    assert isinstance(result, np.ndarray)
    assert_matches(result, PRODUCT)


def structured(matrix):
    """Each qualifier, and the matrix that it makes of this one."""
    lower, upper, diagonal = np.tril(matrix, -1), np.triu(matrix, 1), np.diag(np.diag(matrix))
    symmetric, hermitian = linalg.SymmetricMatrixQualifier, linalg.HermitianMatrixQualifier
    triangular = linalg.TriangularMatrixQualifier
    yield linalg.GeneralMatrixQualifier.create(conjugate=True), matrix.conj()
    yield symmetric.create(), lower + diagonal + lower.T
    yield hermitian.create(uplo=FillMode.UPPER), upper + diagonal.real + upper.T.conj()
    yield triangular.create(conjugate=True), (lower + diagonal).conj()
    yield triangular.create(uplo=FillMode.UPPER, diag=DiagType.UNIT), upper + np.eye(len(matrix))


def test_structure(place):
    square, other = random_array((7, 7), "complex64"), random_array((7, 7), "complex64", 1)
    for qualifier, meant in structured(widened(square)):
        result = linalg.matmul(place(square), place(other), qualifiers=[qualifier, GENERAL])
        assert_matches(result, meant @ other, "complex64")
    for qualifier, meant in structured(widened(square)):
        qualifiers = np.full(2, GENERAL, linalg.matrix_qualifiers_dtype)
        qualifiers[1] = qualifier
        result = linalg.Matmul(other, square.astype(">c8"), qualifiers=qualifiers).execute()
        assert_matches(result, other @ meant, "complex64")


@pytest.mark.parametrize("incx", [1, -1])
def test_a_diagonal(place, incx):
    diagonal = random_array((K,))
    qualifier = linalg.DiagonalMatrixQualifier.create(incx=incx)
    assert linalg.DiagonalMatrixQualifier.is_valid(qualifier)
    assert not linalg.GeneralMatrixQualifier.is_valid(qualifier)
    assert f"incx={incx}" in linalg.DiagonalMatrixQualifier.to_string(qualifier)
    result = linalg.matmul(place(A), place(diagonal), qualifiers=[GENERAL, qualifier])
    assert_matches(result, widened(A) * diagonal[::incx])


def test_the_advanced_qualifiers_conjugate(place):
    a, b, c = (random_array(each.shape, "complex128") for each in (A, B, C))
    qualifiers = np.zeros(3, advanced.matrix_qualifiers_dtype)
    qualifiers["is_conjugate"] = 0, 1, 1
    plan = advanced.Matmul(place(a), place(0 * b), place(c), beta=1, qualifiers=qualifiers)
    plan.reset_operands(b=place(b))
    assert_matches(plan.execute(), a @ b.conj() + c.conj(), "complex128")


def test_lists_of_products(place):
    a = [random_array((rows, K)) for rows in (1, 5, M)]
    expected = [widened(each) @ B for each in a]
    on_device = [place(each) for each in a]
    results = linalg.matmul(on_device, place(B), alpha=[1, 2, 3])
    for alpha, result, product in zip([1, 2, 3], results, expected, strict=True):
        assert_matches(result, alpha * product)
    with linalg.Matmul(on_device, [place(B)] * 3, results, beta=0) as plan:
        assert plan.describe().count("engine:") == 3
        with pytest.raises(ValueError, match=r"\(19, 23\)"):
            plan.reset_operands(a=[on_device[0], on_device[1], on_device[0]], alpha=9)
        plan.reset_operands(beta=[-1, -0.5, 1])
        for factor, result, product in zip([0, 0, 4], plan.execute(), expected, strict=True):
            assert np.allclose(values_of(result), factor * product, atol=1e-4)
        with pytest.raises(ValueError, match="alpha has 2 items, but there are 3"):
            plan.reset_operands(alpha=[1, 2])
    assert linalg.matmul([], []) == []


def test_each_product_of_a_list_may_have_its_own_qualifiers():
    lower = np.array([linalg.TriangularMatrixQualifier.create(), GENERAL])
    qualifiers = [lower, [GENERAL, GENERAL], lower]
    a = [B[:N], C, C[:N]]
    expected = [np.tril(a[0]) @ widened(B.T), C @ widened(B.T), np.tril(a[2]) @ widened(B.T)]
    planned = linalg.Matmul(a, [B.T], qualifiers=qualifiers).execute()
    for results in (linalg.matmul(a, [B.T], qualifiers=qualifiers), planned):
        for result, product in zip(results, expected, strict=True):
            assert_matches(result, product)
    out = [np.zeros((N, K), "f") for _ in a]
    with pytest.raises(ValueError, match=r"\(19, 23\) is needed"):
        linalg.matmul(a, B.T, qualifiers=qualifiers, out=out)
    assert not np.any(out)


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        ((A, A), {}, ValueError, "b needs 23 rows"),
        ((A, B, A), {}, ValueError, r"does not broadcast to the result's, \(19, 11\)"),
        ((A, None), {}, TypeError, "b is None"),
        ((A, 2.0), {}, ValueError, "use alpha"),
        ((A, B), {"alpha": "2"}, TypeError, "give a number"),
        ((A, B), {"alpha": 1j}, TypeError, "the operands are real"),
        ((A, B), {"out": A.copy()}, ValueError, r"\(19, 11\)"),
        ((A, B), {"options": {"inplace": True}}, ValueError, "give a c"),
        ((A, B, C), {"options": {"inplace": True}, "out": C}, ValueError, "choose one"),
        ((A, B), {"options": {"in_place": True}}, TypeError, "no field 'in_place'"),
        ((A, B), {"qualifiers": [GENERAL]}, ValueError, "one record for each"),
        ((A, B), {"qualifiers": [True, False]}, TypeError, "matrix_qualifiers_dtype"),
        (
            (A, B),
            {"qualifiers": [linalg.SymmetricMatrixQualifier.create(), GENERAL]},
            ValueError,
            "must be square",
        ),
    ],
)
def test_errors(api, arguments, keywords, error, message):
    with pytest.raises(error, match=message):
        api.matmul(*arguments, **keywords)
    with pytest.raises(error, match=message):
        api.Matmul(*arguments, **keywords).execute()


def test_errors_of_lists_and_qualifiers():
    with pytest.raises(ValueError, match="b has 3 items, but there are 2"):
        linalg.matmul([A, A], [B, B, B])
    with pytest.raises(ValueError, match="none of a, b and c is"):
        linalg.matmul(np.stack([A, A]), B, alpha=[1, 2])
    with pytest.raises(ValueError, match="give 2 arrays"):
        linalg.matmul([A, A], B, C.copy(), options={"inplace": True})
    out = [np.zeros_like(C), np.zeros_like(C)]
    with pytest.raises(ValueError, match="inner sizes differ"):
        linalg.matmul([A, A], [B, A], out=out)
    assert not np.any(out)
    with pytest.raises(ValueError, match="uplo is 2"):
        linalg.HermitianMatrixQualifier.create(uplo=FillMode.FULL)
    with pytest.raises(ValueError, match="incx is 2"):
        linalg.DiagonalMatrixQualifier.create(incx=2)
