"""What `qfr circuits` writes: a small instance of each algorithm, which plain Qiskit can run."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from qfr import circuits as build
from qfr.execution import export, synthesise
from qfr.execution.rounds import measured
from qfr.execution.runner import Runner, register
from qfr.faces import FaceRecognizer, ghost_source
from qfr.io.files import PathLike, write_text

_MATRIX = np.array([[2.0, 1], [1, 2]])
# The edges of a path of three vertices.
_PATH_EDGES = np.eye(3, k=1)


class ExampleCircuit(NamedTuple):
    """A circuit, the registers that are measured (lowest bits first), and how to read them."""

    circuit: QuantumCircuit
    registers: tuple[str, ...]
    meaning: str


def examples() -> dict[str, ExampleCircuit]:
    """Each example, by the name of its file."""
    oracle, clock = build.DenseOracle(_MATRIX), build.Clock(3, 1 / 8)
    table = build.compact_table(build.Bounds(1, 3, sign=1), tol=0.02)  # for _MATRIX's eigenvalues
    adder = QuantumCircuit(*build.register_adder(3).qregs, name="register_adder")
    adder.x([0, 1, 4])  # 3 in the first register, and 2 in the second
    adder.compose(build.register_adder(3), inplace=True)
    from_copies = build.DensityOracle([[0.6, 0.8]], steps=2)
    return {
        "encoding": ExampleCircuit(
            build.amplitude_encoding([1, 2, 4, 2]),
            ("system",),
            "The picture [[1, 2], [4, 2]] as amplitudes. Pixel j has probability x_j^2 / 25.",
        ),
        "phase_estimation": ExampleCircuit(
            build.phase_estimation(oracle, [1, 0], clock),
            ("clock",),
            "The eigenvalues of [[2, 1], [1, 2]], as QPCA reads them: the clock shows 1 or 3.",
        ),
        "density_exponentiation": ExampleCircuit(
            build.phase_estimation(from_copies, [0.6, 0.8], build.Clock(2, 1 / 4)),
            ("clock",),
            "Phase estimation from six copies of a pure state. The clock shows its eigenvalue, 1.",
        ),
        "spectrum": ExampleCircuit(
            build.spectrum_estimation(build.DenseOracle(np.diag([1, 2, 2, 5])), clock),
            ("clock",),
            "The eigenvalues 1, 2, 2 and 5 that a determinant multiplies, each with weight 1/4.",
        ),
        "hhl": ExampleCircuit(
            build.hhl(oracle, [1, 0], table),
            ("system", "clock", "flag"),
            "[[2, 1], [1, 2]] x = [1, 0], as QICA and the inverse solve it. Where the flag is 1 "
            "and the clock 0, the system shows 0 and 1 about as 4 to 1, for x = [2, -1] / 3.",
        ),
        "trace": ExampleCircuit(
            build.qft_adder([3, -1, 2]), ("sum",), "The diagonal 3, -1, 2 sums to 4."
        ),
        "register_adder": ExampleCircuit(adder, ("sum",), "A register of 3 is added to one of 2."),
        "multiplier": ExampleCircuit(build.qft_multiplier(3, 5), ("product",), "3 times 5 is 15."),
        "recognition": ExampleCircuit(
            _recognition(),
            ("flag", "herald"),
            "A whole recognition of 2x2 pixels. An entangled pair images the object [[1, 0], "
            "[0.5, 1]], and the heralded photon meets a person enrolled from [[1, 0], [0, 1]] and "
            "[[1, 0], [1, 1]]: an isometry to their eigenbasis, then a table of rotations. Where "
            "the herald is 1 the flag seldom is, as their pictures explain the object.",
        ),
        "qaoa": ExampleCircuit(
            build.qaoa(1.5 * _PATH_EDGES - np.eye(3), [1.05, 1.6, -0.67, -0.43]),
            ("x",),
            "The largest independent set of a path of three vertices, 101, by the standard mixer.",
        ),
        "constrained_qaoa": ExampleCircuit(
            build.constrained_qaoa(-np.eye(3), _PATH_EDGES, [0, 1.2]),
            ("x",),
            "The same set by the mixer that never leaves the independent sets.",
        ),
    }


def _recognition() -> QuantumCircuit:
    """The circuit that tests one probe against Ann, taken from a real identification."""
    pictures = [[[1, 0], [0, 1]], [[1, 0], [1, 1]], [[0, 1], [1, 0]], [[1, 1], [1, 0]]]
    recognizer = FaceRecognizer(2, poses=0, n_components=1, ridge=0.02, rank=2, seed=0)
    recognizer.fit(np.array(pictures), ["Ann", "Ann", "Bo", "Bo"])
    found = recognizer.identify([ghost_source([[1.0, 0.0], [0.5, 1.0]], 2)], threshold=np.inf)
    _background, ann, _bo = found.checks[0].circuits[:3]
    return ann


def write_examples(folder: PathLike) -> list[str]:
    """Write NAME.qasm for each example, a README with diagrams, and expected.json.

    Returns the names.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    expected, sections = {}, []
    for name, (circuit, registers, meaning) in examples().items():
        qubits = [qubit for part in registers for qubit in register(circuit, part)]
        shares = Runner().distribution(circuit, qubits, {}).round(6)
        possible = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]  # likeliest first
        expected[name] = {f"{outcome:0{len(qubits)}b}": shares[outcome] for outcome in possible}
        runnable = measured(circuit, qubits)
        export(runnable, folder / f"{name}.qasm")
        likeliest = [f"`{bits}` {share:.3f}" for bits, share in expected[name].items()][:4]
        diagram = "\n".join(map(str.rstrip, str(runnable.draw("text", fold=110)).splitlines()))
        sections.append(
            f"## {name}\n\n{meaning}\n\n[{name}.qasm]({name}.qasm) has {circuit.num_qubits} qubits "
            f"and {synthesise(circuit).count_ops().get('cx', 0)} CX. It measures "
            f"{', '.join(f'`{part}`' for part in registers[::-1])}. "
            f"Likeliest outcomes: {', '.join(likeliest)}.\n\n```text\n{diagram}\n```\n"
        )
    write_text(folder / "expected.json", json.dumps(expected, indent=1) + "\n")
    write_text(folder / "README.md", "\n".join([_INTRODUCTION, *sections]))
    return list(expected)


_INTRODUCTION = """# Ready-to-run circuits

A small instance of each algorithm in OpenQASM 3. `qfr circuits circuits` writes this folder, so
do not edit it. `expected.json` has every outcome's exact probability, with the highest bit first.
Diagrams show the logical blocks; the files hold CX and U gates.

They need only `qiskit`, `qiskit-aer` and `qiskit-qasm3-import`:

```python
from qiskit import qasm3
from qiskit_aer import AerSimulator

print(AerSimulator().run(qasm3.load("circuits/hhl.qasm")).result().get_counts())
```
"""
