"""Hashes that recognise a call, a circuit or a piece of code in a later process."""
