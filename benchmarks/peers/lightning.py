"""PennyLane Lightning, with its adjoint gradient."""

import json
import sys
import timeit

import numpy as np
import pennylane as qml

inputs = json.load(sys.stdin)
matrix, angles = np.array(inputs["matrix"]), qml.numpy.array(inputs["angles"])
size, depth = len(matrix), len(angles) // 2
fields, couplings = -(matrix.sum(0) + matrix.sum(1)) / 4, np.triu(matrix, 1) / 4
pairs = np.argwhere(couplings).tolist()
cost = qml.Hamiltonian(
    [*fields, *(couplings[i, j] for i, j in pairs)],
    [*map(qml.Z, range(size)), *(qml.Z(i) @ qml.Z(j) for i, j in pairs)],
)


@qml.qnode(qml.device("lightning.qubit", wires=size), diff_method="adjoint")
def energy(at):
    for wire in range(size):
        qml.Hadamard(wire)
    for layer in range(depth):
        for i, j in pairs:
            qml.IsingZZ(2 * at[layer] * couplings[i, j], [i, j])
        for wire in range(size):
            qml.RZ(2 * at[layer] * fields[wire], wire)
            qml.RX(2 * at[depth + layer], wire)
    return qml.expval(cost)


plain = np.array(inputs["angles"])
alone = min(timeit.repeat(lambda: energy(plain), number=1, repeat=3))
both = min(timeit.repeat(lambda: qml.grad(energy)(angles), number=1, repeat=2))
value = float(energy(plain)) + (matrix.sum() + np.trace(matrix)) / 4
print(json.dumps({"alone": alone, "both": both, "energy": value}))
