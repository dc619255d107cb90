"""The descriptor "state": the probe's own quantum state goes into the processor.

docs/face-protocol.md has the formulas. `model` holds the people, each made of `rows`. Enrolment
finds their `spectra`. Identification builds `circuits`, and `flags` runs and decodes them.
"""
