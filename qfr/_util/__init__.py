"""Plumbing that every package shares."""
