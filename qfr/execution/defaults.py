"""The defaults that change on a noisy backend, where only small circuits survive."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DeviceDefaults:
    """What today's devices can reach. A keyword that the user gives wins."""

    shots: int = 4096
    #: The shots of an adder or multiplier, whose right outcome only has to be the commonest.
    votes: int = 128

    #: For solving, eigenpairs and encoding. A finer clock would only add gates, and so noise.
    tol: float = 0.1
    trace_tol: float = 0.01
    #: This keeps an eigenvalue product to four-bit mantissas for a 2x2 matrix.
    product_tol: float = 0.4
    divergence_tol: float = 0.5

    qaoa_depth: int = 2
    #: The size of a part. A problem goes whole if it leaves the router room to avoid bad qubits,
    #: and has so few two-qubit gates near each coupled pair that its signal survives a Heron.
    qaoa_qubits: int = 8
    qaoa_filling: float = 0.9
    qaoa_local_gates: int = 130
    #: The constrained mixer's multi-controlled gates would drown in noise.
    qaoa_mixer: str = "standard"
    adiabatic_steps: int = 3

    face_components: int = 2
    face_matrix_size: int = 2
    face_ridge: float = 0.4


ON_DEVICE = DeviceDefaults()
