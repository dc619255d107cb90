"""Matching photographs through a conflict graph (Neven, Rose and Macready)."""
