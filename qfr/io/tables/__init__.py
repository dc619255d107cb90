"""Tables, in three steps that every reader shares.

`sheets` (for text) or `workbooks` (for Excel) cuts a file into rows of cells. `grammar` says which
of them are titles, a header or labels. `cells` turns the rest into numbers.
"""
