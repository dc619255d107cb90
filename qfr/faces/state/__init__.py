"""The descriptor "state": the probe's own quantum state goes into the processor.

A probe is a photon in the state |v>, and a person is a matrix Y = Z^T Z + r I, for a small ridge r.
The person's circuit sets one qubit, the flag, to 1 with probability r <v|Y^-1|v>. That is the only
term of their divergence that depends on the probe. docs/face-protocol.md has the formulas.

`model` holds the people, and `rows` makes each one's Z. Enrolment finds their `spectra`.
Identification builds `circuits`, which `flags` runs and decodes.
"""
