"""The versions that a methods section needs."""

from functools import cache

__version__ = "0.3.0"
_PACKAGES = ("qiskit", "qiskit-aer", "numpy", "scipy", "scikit-learn")


@cache
def versions() -> dict[str, str]:
    # These take longer to import than `qfr --help` takes to run.
    from importlib.metadata import version
    from platform import python_version

    own = {"qfr": __version__, "python": python_version()}
    return own | {name.replace("-", "_"): version(name) for name in _PACKAGES}
