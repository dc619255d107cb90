"""Telling strangers from the people who are enrolled.

A `rule` sets limits on a probe's smallest divergence. A gallery tries itself on pictures that it
holds out (`holdout`), and from those makes its rule (`derivation`).
"""
