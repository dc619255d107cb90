"""Phase estimation and HHL, with their clocks and tables."""
