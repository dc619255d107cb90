"""From labelled faces to a gallery."""

from functools import partial
from itertools import islice

import numpy as np

from qfr._util.progress import Progress, batches
from qfr.errors import InputError
from qfr.faces.amplitudes import poses
from qfr.faces.descriptors import Basis, Descriptor
from qfr.faces.engines import ClassicalEngine, Engine
from qfr.faces.gallery import Gallery
from qfr.linalg.divergences import error_growth
from qfr.linalg.qica import NULL_VARIANCE, estimate_mixing

BATCH = 25


def encode_faces(engine: Engine, amplitudes: np.ndarray, progress: Progress) -> np.ndarray:
    """The amplitudes as their encoding circuits give them back."""
    parts = batches(len(amplitudes), BATCH, "encoding", progress)
    return np.vstack([engine.encode(amplitudes[part]) for part in parts])


def find_basis(
    engine: Engine, amplitudes: np.ndarray, count: int, features: str, seed: int, progress: Progress
) -> Basis:
    """Up to `count` eigenfaces, or with features="qica" the independent faces that they span."""
    progress("eigenfaces", 0, 1)
    # A handful of pictures spans too few directions, so their other poses join them.
    copies = -(-3 * count // (2 * len(amplitudes)))
    rows = np.vstack(list(islice(poses(amplitudes), copies)))
    if np.ptp(amplitudes, axis=0).max() < 1e-12:
        raise InputError("the pictures are all the same, so nobody can be told apart")
    variances, faces = engine.principal(rows, min(count, len(rows) - 1, rows.shape[1]))
    real = variances > NULL_VARIANCE * variances[0]
    basis = Basis(rows.mean(axis=0), faces[real], faces[real])
    if features == "qica":
        mixing = estimate_mixing(basis.weights(rows), variances[real], seed)
        # Unit-norm independent faces keep the weights in the units of the amplitudes.
        mixing = mixing / np.linalg.norm(mixing, axis=0)
        basis = Basis(basis.mean, mixing.T @ basis.faces, engine.unmixing(mixing) @ basis.faces)
    progress("eigenfaces", 1, 1)
    return basis


def enrol(
    engine: Engine,
    descriptor: Descriptor,
    amplitudes: np.ndarray,
    classes: np.ndarray,
    owners: np.ndarray,
    progress: Progress,
) -> Gallery:
    """Invert each person's matrix and take its determinant, once for all later probes."""
    templates, owners = descriptor.templates(amplitudes, owners)
    count = len(templates)
    inverses, logdets = [], []
    for part in batches(count, BATCH, "inverses and determinants", progress):
        stages = [partial(engine.inverse, template) for template in templates[part]]
        *found, logdet = engine.together([*stages, partial(engine.logdets, templates[part])])
        inverses += found
        logdets.append(logdet)
    growth = error_growth(templates.shape[1])
    return Gallery(
        classes=classes,
        descriptor=descriptor,
        templates=templates,
        owners=owners,
        inverses=np.array([inverse.value for inverse in inverses]),
        inverse_errors=np.array([inverse.stderr for inverse in inverses]),
        logdets=np.concatenate([part.value for part in logdets]),
        logdet_errors=np.concatenate([part.stderr for part in logdets]),
        tolerance=growth * max(inverse.tolerance for inverse in inverses)
        + max(part.tolerance for part in logdets),
        classical=isinstance(engine, ClassicalEngine),
    )
