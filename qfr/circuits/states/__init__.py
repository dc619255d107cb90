"""Preparing states: exactly, by a fitted line of gates, or from a user's circuit."""
