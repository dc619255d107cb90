"""From logical circuits to a backend's own gates."""
