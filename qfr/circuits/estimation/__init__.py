"""Phase estimation and HHL, with their clocks and tables.

The *clock* is the register that phase estimation writes to, and each value that it can show is a
*bin*. A *table* gives each bin a number: HHL's rotation amplitude, or a logarithm.
"""
