"""From files and photographs to faces as vectors. All classical.

`folders` reads labelled pictures. `detection` finds faces in a photograph, `cropping` uses it on a
set of pictures to enrol, and `framing` on a probe. `exposure` tells how many photons made a
picture, `amplitudes` turns it into a vector, and `poses` makes slightly moved copies of that.
"""
