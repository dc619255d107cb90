"""QUBOs, their QAOA circuits, and those circuits' local means."""
