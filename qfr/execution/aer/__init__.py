"""Running circuits on this machine, with Aer.

Ideal runs start in `simulator.py`, or in `sampling.py` if they take shots. They go through
`stages.py`, `native.py` and any `shortcuts/`, and nothing is synthesised. Compiled circuits run
with noise in `local.py`, on the models of `channels.py`. `wide.py` has both for very wide circuits.
"""
