"""Dense solvers on a GPU, beside PyTorch, whose large factorizations are calls of cuSOLVER."""

from functools import partial
from typing import Any

import common
import dense_cases
import frameworks
import matmul_cases
from planum import bench
from planum.linalg import DirectSolver, DirectSolverOptions, direct_solver


def gpu_dense_factorize(state: bench.State) -> None:
    home = frameworks.torch_on_gpu(state)
    if home is None:
        return
    torch = home.xp
    method, order = state.get_string("Method"), matmul_cases.read_sizes(state)[0]
    on_host = dense_cases.large_system(order, method, state.get_string("Type"))
    verify = dense_cases.solves(*on_host, home.download)
    a, b = (torch.from_numpy(array).cuda() for array in on_host)

    def add(name: str, check: bool) -> None:
        solver = DirectSolver(a, b, {"check": check}, qualifiers=dense_cases.QUALIFIERS[method])
        common.add_maker(state, name, solver.factorize, lambda _: verify(solver.solve()))

    def solution(factors: Any) -> Any:
        if method == "lu":
            return torch.linalg.lu_solve(*factors[:2], b)
        return torch.cholesky_solve(b, factors[0])

    add("Planum", check=True)
    add("Planum, unchecked", check=False)
    routine = torch.linalg.lu_factor_ex if method == "lu" else torch.linalg.cholesky_ex
    common.add_maker(state, "PyTorch", partial(routine, a), lambda made: verify(solution(made)))
    state.exec_contenders()


def gpu_dense_batch(state: bench.State) -> None:
    """A checked call waits for the GPU, as PyTorch's does."""
    home = frameworks.torch_on_gpu(state)
    if home is None:
        return
    on_host = dense_cases.small_systems(state, matmul_cases.read_sizes(state)[0])
    verify = dense_cases.solves(*on_host, home.download)
    a, b = (home.xp.from_numpy(array).cuda() for array in on_host)
    state.add_global_memory_reads(a.nbytes + b.nbytes)
    state.add_global_memory_writes(b.nbytes)
    unchecked = partial(direct_solver, a, b, options=DirectSolverOptions(check=False))
    common.add_maker(state, "Planum", partial(direct_solver, a, b), verify)
    common.add_maker(state, "Planum, unchecked", unchecked, verify)
    common.add_maker(state, "PyTorch", partial(home.xp.linalg.solve, a, b), verify)
    state.exec_contenders()


def gpu_dense_larger_batch(state: bench.State) -> None:
    gpu_dense_batch(state)


(
    common.register_on_gpu(gpu_dense_factorize)
    .add_string_axis("Sizes", ["2048", "6000"])
    .add_string_axis("Method", ["lu", "cholesky"])
    .add_string_axis("Type", ["float32", "float64"])
    .set_calls_per_sample(1)
    .set_disable_blocking_kernel(True)
    .set_measure_floor(False)
)
(
    common.register_on_gpu(gpu_dense_batch)
    .add_string_axis("Sizes", ["4", "8", "16", "32"])
    .add_string_axis("Type", ["float32", "float64"])
    .add_float64_axis("MiB", [128])
    .set_disable_blocking_kernel(True)
)
(
    common.register_on_gpu(gpu_dense_larger_batch)
    .add_string_axis("Sizes", ["48", "100", "200", "500"])
    .add_string_axis("Type", ["float32", "float64"])
    .add_float64_axis("MiB", [32])
    .set_calls_per_sample(1)
    .set_disable_blocking_kernel(True)
    .set_measure_floor(False)
)
