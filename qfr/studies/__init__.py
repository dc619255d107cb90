"""The demonstration, and figures."""
