"""Block encodings: circuits that hold a matrix, made from its entries alone."""

from qfr.circuits.block_encodings.base import BlockEncoding, kronecker_sum
from qfr.circuits.block_encodings.choice import block_encode, hamiltonian_encoding
from qfr.circuits.block_encodings.data import gram_encoding

__all__ = [
    "BlockEncoding",
    "block_encode",
    "gram_encoding",
    "hamiltonian_encoding",
    "kronecker_sum",
]
