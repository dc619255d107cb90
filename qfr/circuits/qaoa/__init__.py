"""QUBOs, their QAOA circuits, and the means of Z and ZZ after such a circuit."""
