"""The blocks that circuits are made of. Each has a true definition, and states its cost."""
