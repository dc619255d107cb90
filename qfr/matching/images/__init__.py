"""Matching photographs through a conflict graph (Neven, Rose and Macready).

A picture becomes a labelled graph through `views`, `blobs`, `points`, `descriptors` and `labelled`.
Two of those give candidate matches (`pairing`) and their conflict graph (`conflicts`). `levels`
repeats that with more views until a greedy search sees a match that chance cannot explain
(`significance`), and widens it to the whole scene (`scene`). `solving` then runs the solver once.

Three terms recur. A point's *frame*, and lengths in *scales*, are defined in `geometry`. *Working
pixels* are those of the resized copy in which points are found, and are defined in `views`.
"""
