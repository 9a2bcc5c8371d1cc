"""Bad input to the sparse solver, and phases that are interrupted."""

import copy
import gc
import weakref

import numpy as np
import pytest
import scipy.sparse as sp

import planum
from planum.sparse import Matrix, advanced
from planum.sparse.advanced import DirectSolver, direct_solver
from support import run_python
from systems import KINDS, assert_solves, factorized, grid, random_matrix, side_for

A = random_matrix()
B = side_for(A)


def raw(**changes):
    fields = {"format": "csr", "shape": (3, 3), "outer": [0, 1, 2, 3], "inner": [0, 1, 2]}
    return Matrix(**(fields | {"values": [1.0, 2.0, 3.0]} | changes))


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"inner": [0, 1, 7]}, ValueError, "7"),
        ({"inner": [0, -4, 2]}, ValueError, "-4"),
        ({"inner": [0, 1, 2**32 + 2]}, ValueError, "4294967298"),
        ({"format": "coo", "outer": [0, 9, 2]}, ValueError, "9"),
        ({"outer": [1, 2, 3, 4], "base": 1}, ValueError, "0"),
        ({"outer": [0, 2, 1, 3]}, ValueError, "decreas"),
        ({"outer": [0, 1, 2, 5]}, ValueError, "5"),
        ({"outer": [1, 1, 2, 3]}, ValueError, "1"),
        ({"outer": [0, 1, 2]}, ValueError, "4"),
        ({"values": [1.0, 2.0]}, ValueError, "2"),
        ({"values": 1.0}, ValueError, "values"),
        ({"shape": (3, 4)}, ValueError, "square"),
        ({"shape": (3,)}, ValueError, "rows and the columns"),
        ({"shape": (-3, -3)}, ValueError, "-3"),
        ({"format": "coo", "outer": [0, 1, 2], "shape": (2**40, 2**40)}, ValueError, str(2**40)),
        ({"values": [1.0, np.nan, 3.0]}, ValueError, "finite"),
        ({"values": [1.0, 2.0, complex(0, np.inf)]}, ValueError, "finite"),
        ({"inner": [0.0, 1.0, 2.0]}, TypeError, "float64"),
        ({"values": ["a", "b", "c"]}, TypeError, "values"),
        ({"format": "dia"}, ValueError, "'csr'"),
        ({"base": 2}, ValueError, "base is 2"),
    ],
)
def test_a_bad_matrix(changes, error, message):
    with pytest.raises(error, match=rf"^\[\w+\] .*{message}") as caught:
        DirectSolver(raw(**changes)).factorize()
    assert not isinstance(caught.value, np.linalg.LinAlgError)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"options": {"sparse_system_type": "round"}}, ValueError, "choose from GENERAL"),
        ({"options": {"tolerance": -1}}, ValueError, "tolerance is -1"),
        ({"options": {"tolerance": 0}}, ValueError, "tolerance is 0"),
        ({"options": {"progress": 3}}, TypeError, "give a function"),
        ({"options": {"chek": False}}, TypeError, "no field 'chek'"),
        ({"options": {"sparse_system_type": "symmetric"}}, ValueError, "symmetric"),
        ({"plan_preferences": {"pivot_threshold": np.nan}}, ValueError, "pivot_threshold is nan"),
        ({"plan_preferences": {"permutation": [0] * 60}}, ValueError, "permutation"),
        ({"plan_preferences": {"permutation": [0, 1]}}, ValueError, "permutation"),
        ({"plan_preferences": {"permutation": [0.5]}}, TypeError, "integers"),
        ({"plan_preferences": {"elimination_tree": [-1] * 60}}, ValueError, "tree"),
        ({"plan_preferences": {"schur_indices": [60]}}, ValueError, "60"),
        ({"plan_preferences": {"schur_indices": [3, 3]}}, ValueError, "3"),
        ({"plan_preferences": {"schur_indices": B > 0}}, TypeError, "mask"),
        ({"solution_preferences": {"ir_num_steps": -1}}, ValueError, "ir_num_steps is -1"),
        ({"transpose": "T"}, ValueError, "'conjugate'"),
        ({"execution": "tpu"}, ValueError, "'hybrid'"),
        ({"execution": {"name": "cpu", "engine": "steam"}}, ValueError, "steam"),
        ({"out": np.empty(59)}, ValueError, "59"),
        ({"out": np.empty(60, "float32")}, TypeError, "float32"),
        ({"out": np.broadcast_to(0.0, 60)}, ValueError, "read-only"),
    ],
)
def test_a_bad_argument(keywords, error, message):
    with pytest.raises(error, match=message):
        direct_solver(A, B, **keywords)


def test_a_dense_matrix_is_refused():
    with pytest.raises(TypeError, match="a is a ndarray; give a sparse matrix"):
        direct_solver(A.toarray(), B)


@pytest.mark.skipif(planum.gpu_count() > 0, reason="there is a GPU")
@pytest.mark.parametrize(
    "execution", ["cuda", "hybrid", advanced.ExecutionCUDA(), advanced.ExecutionHybrid()]
)
def test_a_missing_gpu(execution):
    with pytest.raises(planum.DeviceError):
        direct_solver(A, B, execution=execution)


def test_bad_right_hand_sides_leave_the_solver_usable():
    solver = factorized(A, B)
    for b, error, message in [
        (B[1:], ValueError, r"give \(60,\) or \(60, k\)"),
        (B[:, None, None], ValueError, "shape"),
        (B.astype(str), TypeError, "dtype"),
    ]:
        with pytest.raises(error, match=message):
            solver.solve(b)
        with pytest.raises(error, match=message):
            solver.reset_operands(a=2 * A, b=b)
    with pytest.raises(ValueError, match="finite"):
        solver.solve(np.where(B > 0, B, np.nan))
    assert_solves(A, solver.solve(), B)


def test_a_later_right_hand_side_is_not_rounded():
    with pytest.raises(TypeError, match="works in float32"):
        factorized(A.astype("float32")).solve(B)


def neumann(side):
    """Its rows sum to zero, but no pivot need be exactly zero."""
    a = grid(side) / 3
    return sp.csr_array(a - sp.diags_array(a.sum(axis=1)))


def with_dependent_row(a):
    dense = a.toarray()
    dense[7] = dense[3] / 3 - dense[11] / 7
    return sp.csr_array(dense)


@pytest.mark.parametrize(
    "a",
    [
        sp.diags_array([1.0] * 9 + [0.0]).tocsr(),
        sp.csr_array((5, 5)),
        sp.csr_array(np.ones((4, 4))),
        sp.csr_array([[1.0, 0, 0], [2, 0, 0], [3, 4, 5]]),
        neumann(15),
        -neumann(15).astype("float32"),
        with_dependent_row(A),
    ],
)
@pytest.mark.parametrize("pivoting", ["threshold", "perturb", "none"])
def test_a_singular_matrix(a, pivoting, capfd):
    for b in (side_for(a), a @ side_for(a)):
        with pytest.raises(planum.SingularMatrixError, match=r"(row|column|pivot) \d+"):
            direct_solver(a, b, plan_preferences={"pivot_type": pivoting})
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("factor", "error"), [(0, np.linalg.LinAlgError), (np.nan, ValueError)])
def test_bad_values_leave_the_solver_usable_and_give_no_stale_answer(kind, factor, error):
    a = random_matrix(kind)
    solver, good = factorized(a, B), a.data.copy()
    a.data *= factor
    with pytest.raises(error):
        solver.refactorize()
    with pytest.raises(RuntimeError, match="factoriz"):
        solver.solve()
    a.data[:] = good
    solver.refactorize()
    assert_solves(a, solver.solve(), B)


def test_an_indefinite_matrix_that_is_declared_definite():
    a = random_matrix("definite")
    a.data *= -1
    solver = DirectSolver(a, B, options={"sparse_system_type": "spd"})
    with pytest.raises(ValueError, match="positive definite"):
        solver.factorize()
    a.data *= -1
    solver.factorize()
    assert_solves(a, solver.solve(), B)


def test_a_tolerance_out_of_reach_leaves_out_alone():
    out = np.zeros(60)
    with pytest.raises(planum.AccuracyError, match="backward error"):
        direct_solver(A, B, options={"tolerance": 1e-30}, out=out)
    assert not out.any()


def test_a_changed_pattern():
    a = A.copy()
    solver = factorized(a, B)
    for other in (A.T.tocsr(), sp.eye_array(60, format="csr"), random_matrix(size=61)):
        with pytest.raises(ValueError, match=r"pattern|places"):
            solver.reset_operands(a=other, b=2 * B)
        assert_solves(A, solver.solve(), B)
    moved = A.T.tocsr()
    a.indptr[:], a.indices[:], a.data[:] = moved.indptr, moved.indices, moved.data
    with pytest.raises(ValueError, match=r"pattern|places"):
        solver.factorize()
    solver.plan()
    solver.factorize()
    assert_solves(moved, solver.solve(), B)


def test_phases_out_of_order():
    solver = DirectSolver(A, B)
    with pytest.raises(RuntimeError, match=r"plan|analy"):
        _ = solver.plan_info.row_permutation
    solver.plan()
    for early in (
        solver.solve,
        lambda: solver.apply(B.copy(), "forward"),
        lambda: solver.refine(B.copy()),
        lambda: solver.factorization_info.diag,
        lambda: solver.report,
    ):
        with pytest.raises(RuntimeError, match="factoriz"):
            early()
    solver.factorize()
    with pytest.raises(ValueError, match="part"):
        solver.apply(B.copy(), "backward", "forward")
    with pytest.raises((ValueError, RuntimeError), match="schur_indices"):
        solver.factorization_info.schur_complement()
    solver.reset_operands(a=2 * A)
    with pytest.raises(RuntimeError, match="factoriz"):
        solver.solve()
    solver.factorize()
    solver.release_operands()
    for late in (solver.factorize, solver.solve):
        with pytest.raises(RuntimeError, match="reset the operands"):
            late()
    assert_solves(2 * A, solver.solve(B), B)


def test_a_bad_config_can_be_put_right():
    solver = factorized(A, B)
    with pytest.raises(AttributeError, match="pivot_threshold"):
        solver.plan_config.pivot_treshold = 0.1
    solver.plan_config.permutation = [0, 1]
    with pytest.raises(ValueError, match="permutation"):
        solver.solve()
    solver.plan_config.permutation = None
    assert_solves(A, solver.solve(), B)


def test_a_freed_solver():
    a = A.copy()
    held = weakref.ref(a)
    with factorized(a, B) as solver:
        with pytest.raises(TypeError, match="cannot be copied"):
            copy.copy(solver)
        info = solver.factorization_info
    del a
    gc.collect()
    assert held() is None
    solver.free()
    for late in (solver.plan, solver.factorize, solver.solve, lambda: info.diag):
        with pytest.raises(advanced.InvalidDirectSolverState, match="freed"):
            late()


def test_the_memory_limit_is_checked_beforehand():
    a = grid(60)
    needed = DirectSolver(a).plan().memory_estimates.peak_host_memory.item()
    phases = []
    options = {"memory_limit": needed - 1, "progress": lambda name, _: phases.append(name)}
    solver = DirectSolver(a, options=options)
    solver.plan()
    phases.clear()
    with pytest.raises(MemoryError, match=r"needs .*\d"):
        solver.factorize()
    assert not phases
    factorized(a, options={"memory_limit": needed})


@pytest.mark.parametrize("is_batch", [False, True])
def test_a_phase_can_be_stopped_at_any_report(is_batch):
    a = grid(12, rank=3)
    b = side_for(a)
    operands = ([a, 2 * a, a], [b, b, b]) if is_batch else (a, b)
    reports = []
    stop = None

    def listen(phase, fraction):
        reports.append(fraction)
        if len(reports) == stop:
            raise KeyError(phase)

    factorized(*operands, {"progress": listen})
    count = len(reports)
    assert count >= 2
    assert all(0 <= fraction <= 1 for fraction in reports)
    for stop in {1, 2, count // 2, count - 1, count}:
        reports.clear()
        solver = DirectSolver(*operands, options={"progress": listen})
        try:
            solver.factorize()
        except KeyError:
            solver.factorize()
        else:
            assert len(reports) < stop
        assert_solves(a, solver.solve()[0] if is_batch else solver.solve(), b)


def test_a_callback_cannot_enter_its_solver():
    solver = DirectSolver(A, B, options={"progress": lambda *_: solver.factorize()})
    with pytest.raises(RuntimeError, match="busy"):
        solver.factorize()
    solver.free()


def test_ctrl_c_stops_a_factorization():
    run_python(
        """
import functools, os, signal, sys, threading, time
import numpy as np, scipy.sparse as sp, planum
signal.signal(signal.SIGINT, signal.default_int_handler)
line = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(36, 36))
a = functools.reduce(sp.kronsum, [line] * 3).tocsr()
solver = planum.sparse.advanced.DirectSolver(a, a @ np.ones(a.shape[0]))
solver.plan_config.host_nthreads = 2
solver.plan_config.reordering_algorithm = "amd"
solver.plan()
stop = lambda: (time.sleep(0.03), os.kill(os.getpid(), signal.SIGINT))
threading.Thread(target=stop).start()
try:
    solver.factorize()
    sys.exit("it was not interrupted")
except KeyboardInterrupt:
    pass
try:
    solver.solve()
    sys.exit("it was interrupted only after its end")
except RuntimeError:
    pass
solver.factorize()
assert np.allclose(solver.solve(), 1)
"""
    )


@pytest.mark.parametrize("unit", [2.0**-40, 1, 2.0**40])
def test_a_verdict_after_escalating_does_not_depend_on_the_units(unit):
    a = sp.csr_array(unit * np.array([[1, 2], [1, 2 + 2.0**-51]]))
    with pytest.raises(planum.SingularMatrixError):
        DirectSolver(a).factorize()
