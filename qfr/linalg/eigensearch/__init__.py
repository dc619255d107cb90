"""Finding eigenpairs from the peaks of phase estimation.

A random state goes through phase estimation, and the state left at a peak is an eigenvector, or a
mixture of those whose eigenvalues the clock cannot tell apart. A mixture is prepared again and
run with a longer evolution, which magnifies its part of the spectrum. Each new random state is
orthogonal to the vectors found so far, so repeated and missed eigenvalues show up in later passes.

`plan` chooses the clock and its zooms, and `base` makes the passes. `amplitudes` and `counts`
follow the peaks, each for its kind of readout, and `readings` combines what `counts` has read.
"""
