"""Choosing QAOA's angles.

`objectives` simulates a circuit exactly, and `prediction` gives the mean energy of one that is too
wide for that. `training` minimises either, or what the circuit's own samples show.
"""
