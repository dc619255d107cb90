"""Reading graphs.

`reader` tells a file's format. `tables` reads edge lists and adjacency matrices, and `formats` the
formats that are made for graphs. Both give a `graph.NamedGraph`.
"""
