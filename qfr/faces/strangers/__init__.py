"""The rule that calls a probe unknown, derived from held-out pictures."""
