"""Telling strangers from the people who are enrolled: open-set recognition.

`rule` sets the limits within which a probe's smallest divergence earns it a name. `holdout`
cross-validates a gallery on its own pictures, and `derivation` makes a rule from the outcome, or
`format_2` does for a gallery stored in that format. `rates` gives error rates their intervals.
"""
