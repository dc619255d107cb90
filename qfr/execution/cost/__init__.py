"""What a call will cost on a backend, before it is made.

Each circuit gets a `CircuitCost`: from the compiler or, if it is too large to build, from
`formulas`, which start from the gate counts of `qfr.circuits.costs`. An `Estimate` adds them up.
"""
