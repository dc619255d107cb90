"""Block encodings: circuits that hold a matrix, made from its entries alone.

A `BlockEncoding` (`base.py`) pairs a circuit (`designs.py`) with the matrix that it holds, which is
known by its products with vectors (`products.py`). `toeplitz.py`, `columns.py`, `paulis.py` and
`gram.py` each construct the circuit for one structure, and `choice.py` picks among the first three.
"""

from qfr.circuits.block_encodings.base import BlockEncoding, kronecker_sum
from qfr.circuits.block_encodings.choice import block_encode, hamiltonian_encoding
from qfr.circuits.block_encodings.gram import gram_encoding

__all__ = [
    "BlockEncoding",
    "block_encode",
    "gram_encoding",
    "hamiltonian_encoding",
    "kronecker_sum",
]
