"""From logical circuits to jobs in a backend's own gates.

`batches` packs a round into jobs, and has `compiler` compile each circuit. That tries several forms
(`loading`, `final_fourier`) and routers (Qiskit's, `commuting`). It keeps the one that is likeliest
to succeed, by its `timeline` of pulses and waits and the device's `calibration`.
"""
