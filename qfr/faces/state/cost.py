"""What one identification would cost, from its sizes alone."""

from __future__ import annotations

from math import isqrt

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.validation import as_count
from qfr.circuits import Tally, tally
from qfr.errors import InputError
from qfr.faces.state.choosing import CANDIDATES
from qfr.faces.state.circuits import flag_circuit, person_filter, through_lens
from qfr.faces.state.flags import FLAG_TOL
from qfr.faces.state.model import counting_ridge
from qfr.faces.state.rows import lenses


def recognition_circuits(
    pixels: int = 1024, rows: int = 126, photons: int = 100_000
) -> list[tuple[Tally, int]]:
    """The gates of one photon's circuit, and its shots, for one probe with no camera.

    The photon arrives in its state, so no gates load it. The people only share the photons, so
    their number changes nothing. Five pictures of a person give 126 rows.
    """
    size = isqrt(as_count(pixels, "pixels", 4, 2**14))
    if size**2 != pixels:
        raise InputError(f"pixels must be a square number, not {pixels}")
    table = np.random.default_rng(0).random((as_count(rows, "rows", 1, 1024), size**2))
    loose, photons = CANDIDATES[0], as_count(photons, "photons")
    gate = person_filter(
        table / np.linalg.norm(table), loose.ridge + counting_ridge(photons), FLAG_TOL
    )
    arriving = through_lens(QuantumCircuit(gate.num_qubits - gate.work), lenses(size, loose, 1)[0])
    return [(tally(flag_circuit(arriving, gate)), photons)]
