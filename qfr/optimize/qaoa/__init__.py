"""Choosing QAOA's angles: what a circuit would give, and the training on that."""
