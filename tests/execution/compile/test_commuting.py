"""The router for commuting terms: routed circuits equal the logical ones, and are small."""

import networkx as nx
import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import qaoa_ansatz
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector
from qiskit.transpiler import CouplingMap, InstructionProperties, PassManager, TranspilerError

import qfr
from qfr.circuits import qaoa
from qfr.execution import CommutingRouter
from qfr.execution.compile import swap_network


def device(coupling):
    return GenericBackendV2(coupling.size(), coupling_map=coupling, seed=1)


def routed(circuit, backend, **options):
    made = PassManager([CommutingRouter(backend.target, **options)]).run(circuit)
    assert couplers(made) <= {frozenset(edge) for edge in backend.coupling_map}
    return made


def couplers(circuit):
    wide = [item for item in circuit.data if len(item.qubits) > 1 and item.name != "barrier"]
    return {frozenset(circuit.find_bit(q).index for q in item.qubits) for item in wide}


def assert_same_state(made, logical):
    expected = QuantumCircuit(made.num_qubits).compose(logical, made.layout.final_index_layout())
    np.testing.assert_allclose(Statevector(made), Statevector(expected), atol=1e-10)


def random_qaoa(size, density, depth, rng):
    matrix = rng.normal(size=(size, size)) * (rng.random((size, size)) < density)
    return qaoa(np.triu(matrix), rng.normal(size=2 * depth))


def any_order(size, rng):
    circuit = QuantumCircuit(size, global_phase=0.3)
    circuit.h(range(size - 1))
    for kind in rng.choice(["rzz", "rzz", "rzz", "rz", "rx", "p"], 30):
        qubits = rng.choice(size, 1 + (kind == "rzz"), replace=False).tolist()
        getattr(circuit, kind)(rng.normal(), *qubits)
    return circuit


@pytest.mark.parametrize("seed", range(12))
def test_routed_states_equal_the_logical_ones(seed):
    rng = np.random.default_rng(seed)
    coupling = [CouplingMap.from_line(8), CouplingMap.from_grid(2, 4)][seed % 2]
    size = int(rng.integers(2, 9))
    for logical in random_qaoa(size, rng.random(), 1 + seed % 3, rng), any_order(size, rng):
        assert_same_state(routed(logical, device(coupling), seed=seed), logical)


@pytest.mark.parametrize("seed", range(3))
def test_routed_operators_equal_the_logical_ones(seed):
    rng, line = np.random.default_rng(seed), device(CouplingMap.from_line(5))
    for logical in random_qaoa(5, 0.8, 1 + seed, rng), any_order(5, rng):
        made = routed(logical, line, qubits_initially_zero=False)
        assert Operator.from_circuit(made) == Operator(logical)


def test_terms_that_the_annealing_leaves_apart_are_still_applied(monkeypatch):
    monkeypatch.setattr(swap_network, "_sweep", lambda *arguments: None)
    logical = random_qaoa(6, 1, 2, np.random.default_rng(0))
    assert_same_state(routed(logical, device(CouplingMap.from_line(7)), seed=99), logical)


def test_qiskits_own_ansatz_keeps_its_parameters():
    cost = SparsePauliOp(["ZZII", "ZIZI", "ZIIZ", "IZZI", "IIIZ"], [1, 2, 3, 4, 5])
    logical, angles = qaoa_ansatz(cost, reps=2), [0.1, 0.2, 0.3, 0.4]
    made = routed(logical, device(CouplingMap.from_line(5)))
    assert_same_state(made.assign_parameters(angles), logical.assign_parameters(angles))


@pytest.mark.parametrize("gate", [("cx", 0, 1), ("reset", 0), ("measure", 0, 0)])
def test_other_gates_are_refused(gate):
    circuit = QuantumCircuit(2, 1)
    getattr(circuit, gate[0])(*gate[1:])
    circuit.rzz(0.1, 0, 1)
    with pytest.raises(TranspilerError, match="only RZZ"):
        routed(circuit, device(CouplingMap.from_line(3)))


@pytest.mark.parametrize("error", [1.0, 0.2])
def test_bad_couplers_are_avoided(error):
    grid = device(CouplingMap.from_grid(3, 3))
    logical = qaoa(np.triu(nx.to_numpy_array(nx.cycle_graph(9))), [0.4, 0.3])
    bad = tuple(min(couplers(routed(logical, grid)), key=sorted))
    for pair in bad, bad[::-1]:
        grid.target.update_instruction_properties("cx", pair, InstructionProperties(1e-7, error))
    assert frozenset(bad) not in couplers(routed(logical, grid))


def test_the_compiler_routes_a_sparse_graph_in_few_gates():
    logical = qaoa(np.triu(nx.to_numpy_array(nx.dodecahedral_graph())), [0.4, 0.3])
    compiler = qfr.Device("fake_fez").compiler()
    qiskits = transpile(logical, compiler.backend, optimization_level=3, seed_transpiler=0)
    gates = compiler.compile(logical, range(20)).cost.two_qubit_gates
    assert gates <= 0.65 * qiskits.count_ops()["cz"]


def test_the_compiler_keeps_qiskits_circuit_where_that_is_better():
    """Layers on different pairs share one set of swaps, which Qiskit can do without."""
    logical = QuantumCircuit(4)
    for _ in range(6):
        logical.rx(0.3, range(4))
        logical.rzz(0.2, 0, 1)
    for pair in (0, 2), (0, 3), (1, 2), (1, 3), (2, 3):
        logical.rzz(0.2, *pair)
    compiler = qfr.Device("fake_manila").compiler()
    alone = routed(logical, compiler.backend).decompose(["swap", "rzz"]).count_ops()["cx"]
    assert compiler.compile(logical, range(4)).cost.two_qubit_gates < alone / 2


@pytest.mark.parametrize("name", ["fake_fez", "fake_brisbane", "fake_fractional"])
def test_compiled_circuits_measure_the_logical_qubits(name):
    """These have CZ gates, one-way ECR gates, and RZZ gates."""
    logical = random_qaoa(5, 0.9, 2, np.random.default_rng(3))
    read = [4, 0, 3, 2]
    compiled = qfr.Device(name).compiler().compile(logical, read)
    gates = [item for item in compiled.circuit.data if item.name not in ("measure", "barrier")]
    used = sorted({compiled.circuit.find_bit(q).index for item in gates for q in item.qubits})
    small = QuantumCircuit(len(used))
    for item in gates:
        on = [used.index(compiled.circuit.find_bit(q).index) for q in item.qubits]
        small.append(item.operation, on)
    found = Statevector(small).probabilities([used.index(q) for q in compiled.measured])
    np.testing.assert_allclose(found, Statevector(logical).probabilities(read), atol=1e-6)


def test_a_qubit_that_cannot_be_read_is_avoided():
    line = device(CouplingMap.from_line(9))
    logical = qaoa(np.eye(4, k=1), [0.4, 0.3])
    bad = routed(logical, line).layout.final_index_layout()[0]
    line.target.update_instruction_properties("measure", (bad,), InstructionProperties(0, 0.4))
    assert bad not in routed(logical, line).layout.final_index_layout()


def test_the_terms_along_a_line_take_two_steps():
    made = routed(qaoa(np.eye(8, k=1), [0.4, 0.3]), device(CouplingMap.from_line(8)))
    assert made.decompose("rzz").depth(lambda item: len(item.qubits) == 2) <= 4
