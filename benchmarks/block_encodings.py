"""Block encodings, QSVT and fault-tolerant costs."""

import time
import warnings
from contextlib import nullcontext
from functools import partial
from importlib import import_module

import numpy as np
from qiskit import QuantumCircuit
from scipy import sparse

import qfr
from benchmarks.common import benchmark, peak_memory, run_peer, timed
from benchmarks.speed import cpu_timed
from qfr.circuits import BlockEncoding, Bounds, tally
from qfr.circuits.qsvt.polynomials import inverse_polynomial
from qfr.execution import gate_by_gate
from qfr.linalg import Hhl, Qsvt
from tests.replays import no_factorising, nothing_dense, replayed
from tests.structured import (
    entries,
    free_ends,
    grid,
    ising,
    line,
    scattered,
    seeded_system,
    toeplitz,
)

ROUTES = {"QSVT": {"solver": "qsvt"}, "HHL": {"oracle": "block"}}


@benchmark(one_thread=True)
def banded():
    """CX gates and success for banded systems with a uniform b, and one with a random b"""
    varying = line(4096) + sparse.diags_array(np.random.default_rng(0).random(4096))
    cases = {
        **{f"(-1, 2.5, -1), N={size}": (line(size), 1e-3) for size in (16, 256, 4096, 4000)},
        "(-1, -1, 5, -1, -1), N=4096": (toeplitz(4096, {-2: -1, -1: -1, 0: 5, 1: -1, 2: -1}), 1e-3),
        "(1, 4, 1), N=4096": (toeplitz(4096, {-1: 1, 0: 4, 1: 1}), 1e-3),
        "(-1.5, 3, -0.5), N=4096": (toeplitz(4096, {-1: -1.5, 0: 3, 1: -0.5}), 1e-3),
        "(1, -4, 7, -4, 1), N=4096": (toeplitz(4096, {-2: 1, -1: -4, 0: 7, 1: -4, 2: 1}), 1e-3),
        "periodic, N=4096": (line(4096) + toeplitz(4096, {-4095: -1, 4095: -1}), 1e-3),
        "periodic, N=1000": (line(1000) + toeplitz(1000, {-999: -1, 999: -1}), 1e-3),
        "free ends, N=4096": (free_ends(4096), 1e-3),
        "(-1, +-3, -1), N=4096": (line(4096, 0) + sparse.diags_array([3.0, -3] * 2048), 1e-3),
        "varying diagonal, N=4096": (varying, 1e-3),
        "Poisson, N=32, tol 0.01": (line(32, 2), 1e-2),
    }
    for name, (A, tol) in cases.items():
        for route, choice in ROUTES.items():
            result = qfr.solve(A, np.ones(A.shape[0]), tol=tol, **choice)
            cost = result.resources
            print(
                f"{name:29}{route:5}{cost.gate_counts()['cx']:9,} CX, {cost.qubits} qubits, "
                f"success {cost.success_probability:.2f}, {result.status}, error {result.error:.1g}"
            )
    b = np.random.default_rng(0).normal(size=4096)
    for route, choice in ROUTES.items():
        cost = qfr.solve(line(4096), b, tol=1e-3, **choice).resources
        print(f"random b, {route}: {cost.gate_counts()['cx']:,} CX, {cost.success_probability:.2f}")


@benchmark(one_thread=True)
def qsvt_peer():
    """tridiagonal N = 256 against unitaria, which needs Python 3.12 (QFR_PEER_PYTHON)"""
    A, b = line(256), np.ones(256)
    peer = run_peer("unitaria_qsvt", bits=8, tol=1e-3)
    x = np.linalg.solve(A.toarray(), b)
    error = np.linalg.norm(peer["solution"] - x) / np.linalg.norm(x)
    print(f"unitaria: {peer['seconds']:.1f} CPU s, {peer['qubits']} qubits, error {error:.1e}")
    import_module("nlft_qsp")
    solve = qfr.solve
    for name, how in [
        ("first call", nullcontext),
        ("later", nullcontext),
        ("gate by gate", gate_by_gate),
    ]:
        inverse_polynomial.cache_clear()
        start = time.process_time()
        with how():
            result = solve(A, b, solver="qsvt", tol=1e-3)
        seconds = time.process_time() - start
        ratio = peer["seconds"] / seconds
        print(f"qfr, {name}: {seconds:.3f} CPU s, error {result.error:.1e}, {ratio:,.0f}x")


@benchmark(one_thread=True)
def large_systems():
    """2^20 unknowns, a 128x128 grid and a 14-qubit Pauli sum, with random b and nothing dense"""
    cases = {
        "128x128 Laplacian + 0.1": (grid(128, 128, 0.1), 2**14),
        "14-qubit Ising chain + 18": (ising(14, 18), 2**14),
        "(-1, 2.5, -1), N=2^20": (line(2**20), 2**20),
    }
    for name, (A, size) in cases.items():
        b = np.random.default_rng(0).normal(size=size)
        for route, choice in ROUTES.items():
            with nothing_dense():
                result, seconds = timed(qfr.solve, A, b, tol=1e-3, **choice)
            print(
                f"{name:26}{route:5}{seconds:5.1f} s, {peak_memory():.2f} GB, "
                f"{result.resources.qubits} qubits, {result.status}, error {result.error:.1g}"
            )


@benchmark(one_thread=True)
def sparse_default():
    """the default solve beside the quickest route, on sparse matrices"""
    alternating = line(3000, 0) + sparse.diags_array([0.02, -0.02] * 1500)
    cases = {
        "(-1, 2.5, -1), N=3,000": line(3000),
        "(-1, 2.0001, -1), N=2,000": line(2000, 2.0001),
        "indefinite, N=3,000": alternating,
        "48x64 grid": grid(48, 64),
        "scattered, N=3,000": scattered(3000, 2, 0),
        "scattered, not Hermitian, N=1,500": scattered(1500, 3, 0, hermitian=False),
        "(-1, 2.5, -1), N=100,000": line(100_000),
    }
    for choice in ROUTES.values():
        qfr.solve(line(8), np.ones(8), **choice)
    for name, A in cases.items():
        b = np.random.default_rng(0).normal(size=A.shape[0])
        result, default = cpu_timed(qfr.solve, A, b)
        best = min(cpu_timed(partial(qfr.solve, **choice), A, b)[1] for choice in ROUTES.values())
        print(f"{name:34}{default:6.3f} CPU s, {default / best:.1f}x the quickest, {result.status}")


@benchmark(one_thread=True)
def large_by_gates():
    """2^20 unknowns by QSVT with no shortcut"""
    with gate_by_gate():
        result, seconds = timed(qfr.solve, line(2**20), np.ones(2**20), solver="qsvt", tol=1e-3)
    print(f"{seconds:.0f} s, {result.resources.qubits} qubits, {result.verdict}")


@benchmark(one_thread=True)
def block_replays():
    """circuits built with every factorisation barred, replayed as CX and U gates in plain Qiskit"""
    square = np.random.default_rng(0).normal(size=(3, 3)) + 3 * np.eye(3)
    cases = {
        "tridiagonal, N=13": line(13),
        "4x4 grid": grid(4, 4, 2),
        "scattered, complex": scattered(6, 1, 0, dtype=complex),
        "dense, not Hermitian": square,
        "Pauli sum": ising(3, 6),
    }
    for name, A in cases.items():
        b = np.arange(1.0, len(entries(A)) + 1)
        x = np.linalg.solve(entries(A), b)
        for route, choice in ROUTES.items():
            with no_factorising():
                result = qfr.solve(A, b, tol=1e-2, check=False, **choice)
                found, gates = replayed(result, b)
            error, gap = (np.linalg.norm(found - y) / np.linalg.norm(x) for y in (x, result.value))
            print(
                f"{name:22}{route:5}{gates.count_ops()['cx']:7,} CX, error {error:.1e}, "
                f"{gap:.0e} from the shortcut"
            )


@benchmark(one_thread=True)
def block_systems():
    """200 seeded systems of every kind by both routes, and stated against built costs"""
    for route, choice in ROUTES.items():
        shares, excess, start = [], [], time.process_time()
        for seed in range(200):
            A, b, tol = seeded_system(seed)
            result = qfr.solve(A, b, tol=tol, check=False, **choice)
            x = np.linalg.solve(entries(A), b)
            shares.append(np.linalg.norm(result.value - x) / np.linalg.norm(x) / tol)
            if (stated := tally(result.circuits[0]).cx) < 30_000:
                excess.append(stated / result.resources.gate_counts()["cx"] - 1)
        print(
            f"{route}: {sum(share > 1 for share in shares)} of 200 miss, worst {max(shares):.2f} "
            f"of tol, {time.process_time() - start:.0f} s. Of {len(excess)} built, the stated "
            f"CX are {min(excess):.1%} to {max(excess):.1%} above, median {np.median(excess):.1%}"
        )


@benchmark(one_thread=True)
def block_refusals():
    """wrong bounds, wrong circuits, and degrees and widths that cannot run"""
    warnings.simplefilter("ignore", qfr.CheckWarning)
    other = QuantumCircuit(3)
    other.ry(1, range(3))
    poisson, ones = line(2**20, 2), np.ones(2**20)
    calls = {
        "above the bounds": (line(64), ones[:64], {"bounds": (0.5, 3)}),
        "below the bounds": (line(512, 2), ones[:512], {"bounds": Bounds(1e-3, 4, 1)}),
        "another matrix's circuit": (BlockEncoding(other, 1, 4, matrix=line(4)), ones[:4], {}),
        "condition 1e6, indefinite": (np.diag([1, -1, 1e-6]), ones[:3], {}),
        "Poisson, N=2^20": (poisson, ones, {}),
        "the same with its bounds": (poisson, ones, {"bounds": (8e-12, 4)}),
        "counts, 2^20, degree 2,000": (poisson, ones, {"bounds": (1e-5, 4), "shots": 100}),
    }

    def outcome(A, b, keywords):
        try:
            return qfr.solve(A, b, solver="qsvt", **keywords).verdict
        except qfr.InputError as error:
            return f"refused: {error}"

    for name, call in calls.items():
        start = time.process_time()
        print(f"{name}: {outcome(*call)} ({time.process_time() - start:.1f} s)")


KINDS = {
    "dense, HHL from eigenvectors": ("dense", Hhl()),
    "dense, HHL on the walk": ("dense", Hhl(oracle="block")),
    "dense, QSVT": ("dense", Qsvt()),
    "scattered, HHL on the walk": ("sparse", Hhl(oracle="block")),
    "scattered, QSVT": ("sparse", Qsvt()),
    "tridiagonal, HHL by Trotter": ("banded", Hhl(oracle="trotter")),
    "tridiagonal, HHL on the walk": ("banded", Hhl(oracle="block")),
    "tridiagonal, QSVT": ("banded", Qsvt()),
    "tridiagonal, QSVT, ripple": ("banded", Qsvt(adder="ripple")),
}


def planned(kind, size=4096, condition=10, tol=1e-3):
    structure, solver = KINDS[kind]
    keywords = {"structure": structure, "solver": solver, "condition": condition, "tol": tol}
    return qfr.resources("solve", size, uniform=True, **keywords)


@benchmark
def block_scaling():
    """one solve's CX gates against N, condition number and error, from formulas"""
    sweeps = {"size": (2**4, 2**8, 2**12, 2**20), "condition": (100, 1000), "tol": (0.1, 1e-6)}
    points = [{key: value} for key, values in sweeps.items() for value in values]
    print("from N=4096, condition 10 and tol 0.001:", *points)

    def gates(kind, point):
        try:
            return f"{planned(kind, **point).two_qubit_gates:9.2g}"
        except qfr.InputError:
            return "  refused"

    for kind in KINDS:
        print(f"{kind:30}", *(gates(kind, point) for point in points))


@benchmark
def fault_tolerant():
    """one recognition, and one shot of a solve at condition 10 and tol 0.001, on a surface code"""
    recognition = qfr.resources("recognition", 32 * 32)
    print(f"recognition: {recognition.two_qubit_gates:.2g} CX for each photon")
    for error_rate in (1e-3, 1e-4):
        print(recognition.fault_tolerant(error_rate))
    for kind in (kind for kind in KINDS if "Trotter" not in kind):
        for size in (2**12, 2**20)[: 1 + ("dense" not in kind)]:
            cost = planned(kind, size).fault_tolerant()
            print(
                f"{kind:30}N={size:<10,}{cost.t_count:8.2g} T, {cost.logical_qubits} logical and "
                f"{cost.physical_qubits:,} physical qubits, {cost.seconds:.3g} s"
            )
