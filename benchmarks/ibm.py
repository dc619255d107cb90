"""The job path under faults, and the estimate, extrapolation and rehearsal on fake devices."""

import logging
import os
import tempfile
import time
import warnings
from collections import Counter

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Statevector, SuperOp, state_fidelity

import qfr
from benchmarks.common import benchmark
from qfr import circuits as qc
from qfr.execution.aer import local, simulator
from qfr.execution.aer.channels import noise_of, superoperator
from qfr.execution.backends import ideal_aer
from tests.device_cases import conflict_graph, hard_system
from tests.matrices import random_matrix
from tests.offline import stay_offline


@benchmark(one_thread=True)
def ibm_faults():
    """200 seeded runs on IBM's client, with faults and kills at random points"""
    from tests.stand_in.ordeal import ordeal

    stay_offline()
    logging.disable(logging.WARNING)
    for first, name in enumerate(("as qfr runs", "with the client's retries of submissions")):
        tally = sum(map(ordeal, range(first, 200, 2)), Counter())
        print(f"100 runs {name}, all right: {dict(tally)}")


@benchmark(one_thread=True)
def ibm_options():
    """300 seeded calls through a Sampler with random options, against the stand-in's bill"""
    from tests.stand_in.options import bill_with_random_options

    stay_offline()
    logging.disable(logging.WARNING)
    ratios = [ratio for ratio in map(bill_with_random_options, range(300)) if ratio]
    print(
        f"{300 - len(ratios)} refused with nothing sent; {len(ratios)} within every cap, with an "
        f"estimate of {min(ratios):.3f} to {max(ratios):.3f} times the bill"
    )


@benchmark(one_thread=True)
def ibm_fidelity():
    """estimated against simulated fidelity, on three Heron snapshots with idle noise"""
    rng, ratios, overlaps = np.random.default_rng(0), [], []
    for label, circuit, qubits in _circuits(rng):
        exact = simulator.probabilities(ideal_aer(), circuit, qubits)
        certain, contrast = exact.max() > 0.999, exact - exact.mean()
        for name, twirl in (("fake_torino", False), ("fake_fez", True), ("fake_marrakesh", False)):
            device = qfr.Device(name, twirl=twirl)
            made = device.compiler().compile(circuit, qubits)
            shots = 400 if certain else 20_000
            counts = local.simulate(device.qiskit, made, shots, 0, certain)
            overlap = sum(n * contrast[k] for k, n in counts.items()) / shots / (exact @ contrast)
            simulated = overlap if certain else _state_fidelity(device.qiskit, made)
            print(
                f"{label} on {name}{', twirled' * made.twirled}"
                f"{', dynamic' * bool(made.cost.conditions)}: estimated {made.cost.fidelity:.2f}, "
                f"simulated {simulated:.2f}, histogram's contrast {overlap:.2f}"
            )
            ratios += [made.cost.fidelity / simulated] * int(simulated > 0.1)
            overlaps += [made.cost.fidelity / overlap] * int(overlap > 0.1)
    for name, found in (("simulated", ratios), ("contrast", overlaps)):
        print(f"estimate over {name}, {len(found)} cases: {min(found):.2f} to {max(found):.2f}")


def _circuits(rng):
    for label, system in (
        ("2x2 solve", hard_system(rng)),
        ("4x4 solve", (random_matrix(rng, 4, 9), rng.normal(size=4))),
    ):
        run = qfr.solve(*system, backend="fake_fez", shots=1, check=False).circuits.runs[0]
        yield label, run.source, list(run.measured_qubits)
    yield "encoding of 128", qc.amplitude_encoding(rng.random(128) ** 4), range(7)
    qubo = 2.0 * np.triu(conflict_graph(rng)) - np.eye(8)
    for depth in (2, 4):
        ramp = np.arange(1, depth + 1) / depth
        yield f"QAOA of depth {depth}", qc.qaoa(qubo, np.r_[ramp, -ramp[::-1] / 2]), range(8)
    for terms in ([21, 30], [700, 333], [9000, 4321]):
        adder = qc.qft_adder(terms)
        yield f"{adder.num_qubits}-qubit sum", adder, range(adder.num_qubits)
    runs = qfr.det([[2, 1], [1, 3]], backend="fake_fez", shots=16, check=False).circuits.runs
    (product,) = [run for run in runs if run.name == "qft_multiplier"]
    yield "multiplier", product.source, list(product.measured_qubits)


def _state_fidelity(fake, made):
    """That of the noisy state just before it is measured, times the chance of reading it right."""
    events = [event for event in made.timeline.events if event.name != "measure"]
    channels, _ = noise_of(fake).channels(events, made.twirled)
    wires = sorted({wire for channel in channels for wire in channel.wires})
    noisy, ideal = DensityMatrix.from_int(0, 2 ** len(wires)), QuantumCircuit(len(wires))
    for on, channel in channels:
        noisy = noisy.evolve(SuperOp(superoperator(channel)), [wires.index(wire) for wire in on])
    for event in events:
        if event.gate is not None:
            ideal.append(event.gate.operation, [wires.index(qubit) for qubit in event.qubits])
    read = np.prod([1 - fake.target["measure"][(qubit,)].error for qubit in made.measured])
    return read * state_fidelity(noisy, Statevector(ideal), validate=False)


@benchmark(one_thread=True)
def zne():
    """4x4 solves on fake_fez, of condition number 2 to 10, with and without extrapolation"""
    warnings.simplefilter("ignore", qfr.CheckWarning)
    rng = np.random.default_rng(100)
    systems = [(random_matrix(rng, 4, rng.uniform(2, 10)), rng.normal(size=4)) for _ in range(20)]
    for name, backend, shots in (
        ("plain", "fake_fez", None),
        ("plain, at the same total of shots", "fake_fez", 48 * 4096),
        ("extrapolated", qfr.Device("fake_fez", zne=True), None),
    ):
        run = {"backend": backend, "shots": shots}
        results = [qfr.solve(*system, seed=seed, **run) for seed, system in enumerate(systems)]
        covered = [abs(r.value - r.reference) < 2 * r.stderr for r in results]
        print(
            f"{name}: mean error {np.mean([r.error for r in results]):.3f}, "
            f"{dict(Counter(r.status for r in results))}, {np.mean(covered):.0%} of entries within "
            f"two standard errors, {qfr.estimate(qfr.solve, *systems[0], **run).seconds:.0f} s each"
        )


@benchmark(one_thread=True)
def rehearsal():
    """a rehearsal on ibm:fake_torino beside the same call on fake_torino, in CPU seconds"""
    matrix = [[2, 1], [1, 3]]
    calls = {
        "2x2 solve": (qfr.solve, matrix, [1, -2]),
        "4x4 solve": (qfr.solve, np.diag([2, 3, 4, 5]) + 0.5, [1, 2, 3, 4]),
        "trace": (qfr.trace, matrix),
        "det": (qfr.det, matrix),
    }
    with tempfile.TemporaryDirectory() as os.environ["QFR_JOBS"]:
        for name, (function, *arguments) in calls.items():
            seconds = []
            for backend in ["fake_torino", qfr.Device("ibm:fake_torino", budget=1e4)] * 3:
                start = time.process_time()
                function(*arguments, backend=backend, seed=0, check=False)
                seconds.append(time.process_time() - start)
            plain, rehearsed = min(seconds[::2]), min(seconds[1::2])
            print(f"{name}: {plain:.2f} s, rehearsed {rehearsed:.2f} s ({rehearsed / plain:.1f}x)")
