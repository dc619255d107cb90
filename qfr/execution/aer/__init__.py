"""Running circuits at once: on Aer, with or without noise."""
