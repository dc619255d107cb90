"""Reading and writing pictures and stacks of frames."""
