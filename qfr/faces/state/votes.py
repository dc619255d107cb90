"""Naming a face with no camera: each photon votes among all the people, or tests one leader.

The vote is one measurement, with an outcome for each person. Its amplitudes hold the mean face,
spread evenly, so the root of each tally is a linear reading of the probe with white noise. The
tallies rank everyone. The other photons go through the leaders' own circuits, whose flags measure
the part of the divergence that the votes cannot see.

This module has the arithmetic. `flags` gets the counts from circuits, and the twin draws them.
In its tables of flags, column 0 is the background model and column p + 1 is person p.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, isqrt
from typing import Any

import numpy as np
import scipy  # its parts load on first use, which keeps start-up short
from qiskit import QuantumCircuit

from qfr._util.validation import qubits_for
from qfr.circuits import Isometry
from qfr.faces.pictures.amplitudes import separable, unit_rows
from qfr.faces.state import circuits
from qfr.faces.state.rows import LOOSE, Lens, aperture, lenses, low_frequencies

# Votes do most of the naming, and flags give the divergence that tells a stranger.
_VOTE_SHARE = 0.4
# The flags' photons go to the background model and then the four leaders in these proportions.
# The rule for strangers sets the first beside the next three, and it needs the most precision.
_FLAG_SHARES = 1, 4, 2, 1, 1
# Leaders differ by about a quarter in what the votes do not see, as a count of 16 flags does.
# Trusting each one's own flags alone names 15 points fewer of ORL at 3,000 photons.
_PRIOR_FLAGS = 16
# Fitting the vote solves a system with a row for each frequency, so at most 1,024 rows.
_MAX_RESOLUTION = 32


@dataclass(frozen=True, eq=False)
class Vote:
    """The measurement in which a photon votes.

    Attributes:
        lens: What the photon passes first.
        matrix: M, of orthonormal rows. A photon in the state v votes p with probability |M v|_p^2.
        precisions: The inverse of M Y M^T, for each person.
    """

    lens: Lens
    matrix: np.ndarray
    precisions: np.ndarray

    @classmethod
    def fit(cls, people: Sequence[np.ndarray], lens: Lens, ridge: float) -> "Vote":
        """From each person's rows behind `lens`, by ridge regression from rows to their owners."""
        cut = aperture(isqrt(people[0].shape[1]), _MAX_RESOLUTION)
        people = [low_frequencies(rows, _MAX_RESOLUTION) for rows in people]
        # One step of the power method, from the sum of the rows, finds a person's usual face.
        faces = unit_rows(np.array([rows.sum(axis=0) @ rows.T @ rows for rows in people]))
        faces *= np.sign(faces @ faces[0])[:, None]
        mean = unit_rows(faces.mean(axis=0))
        centred = np.vstack(people)
        centred -= np.outer(centred @ mean, mean)
        scatter = centred.T @ centred / len(people) + ridge * np.eye(len(mean))
        # An isometry has at most as many outcomes as the state has entries.
        faces = faces[: len(mean)]
        contrasts = faces - faces.mean(axis=0)
        contrasts -= np.outer(contrasts @ mean, mean)
        weights = scipy.linalg.solve(scatter, contrasts.T, assume_a="pos").T
        # The weights are orthogonal to the mean and sum to zero, so the nearest isometry keeps it.
        matrix = scipy.linalg.polar(weights + np.linalg.norm(weights) * mean)[0]
        projected = [rows @ matrix.T for rows in people]
        covariances = [rows.T @ rows + ridge * np.eye(len(matrix)) for rows in projected]
        return cls((cut @ lens[0], cut @ lens[1]), matrix, np.linalg.inv(covariances))

    @cached_property
    def gate(self) -> Isometry:
        """What turns row p of the matrix into the basis state p."""
        return Isometry(circuits.on_grid(self.matrix).T).inverse()

    def chances(self, states: Sequence[np.ndarray]) -> np.ndarray:
        """By NumPy, each state's probability of each vote, and last of no vote."""
        table = []
        for state in states:
            viewed = separable(*self.lens, state)
            votes = np.sum(np.abs(viewed @ self.matrix.T) ** 2, axis=0)
            table.append([*votes, max(np.vdot(viewed, viewed).real - votes.sum(), 0)])
        return np.array(table) / np.sum(table, axis=1, keepdims=True)

    def divergences(self, tallies: np.ndarray) -> np.ndarray:
        """Each probe's divergence from each person as the votes see it, up to a constant."""
        amplitudes = np.sqrt(tallies[:, :-1] / np.maximum(tallies.sum(axis=1, keepdims=True), 1))
        distances = np.einsum("ni,pin->np", amplitudes, self.precisions @ amplitudes.T)
        return distances - np.linalg.slogdet(self.precisions)[1]


def voting_photons(budget: int) -> int:
    """How many of a probe's photons vote."""
    return ceil(_VOTE_SHARE * budget)


def flag_photons(by_votes: np.ndarray, budget: int) -> np.ndarray:
    """How each probe's other photons are shared among the background model and its leaders."""
    leaders = 1 + np.argsort(by_votes, axis=1, kind="stable")[:, : len(_FLAG_SHARES) - 1]
    tested = np.insert(leaders, 0, 0, axis=1)
    # Rounding the running totals makes the whole numbers add up exactly.
    shares = np.cumsum(_FLAG_SHARES[: tested.shape[1]])
    totals = (budget - voting_photons(budget)) * shares // shares[-1]
    photons = np.zeros((len(by_votes), 1 + by_votes.shape[1]), int)
    np.put_along_axis(photons, tested, np.diff(totals, prepend=0), axis=1)
    return photons


def join_flags(
    by_votes: np.ndarray, arrived: np.ndarray, raised: np.ndarray, unit: Any, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The divergences and their standard errors, once `raised` flags rose of `arrived` photons.

    By its flags alone, a divergence is the flag's probability over its `unit`, plus its offset.
    The first leader's is just that, and shows how much the votes do not see. Everyone else gets as
    much added, and their own flags then move them the further, the more of those are expected.
    """
    # Laplace's rule, so that a lucky few photons cannot win.
    chances = (raised + 1) / (arrived + 2)
    values = chances / unit + offsets
    stderr = np.sqrt(chances * (1 - chances) / (arrived + 2)) / unit

    unseen, first = values[:, 1:] - by_votes, by_votes.argmin(axis=1, keepdims=True)
    common = np.take_along_axis(unseen, first, axis=1)
    expected = arrived[:, 1:] * np.take_along_axis(chances[:, 1:], first, axis=1)
    values[:, 1:] = by_votes + common + expected / (expected + _PRIOR_FLAGS) * (unseen - common)
    return values, np.where(arrived > 0, stderr, np.inf)


def photon_circuits(
    size: int, budget: int, people: int, rank: int, resolution: int
) -> list[tuple[QuantumCircuit, int]]:
    """For estimates of cost: a vote and a flag with random numbers in them, and each one's photons.

    A photon arrives in its state, so no gates load it.
    """
    lens = lenses(size, replace(LOOSE, resolution=resolution))[0]
    photon = circuits.through_lens(QuantumCircuit(2 * qubits_for(size)), lens)
    noise = np.random.default_rng(0).normal(size=(2 ** len(photon.qubits), max(people, rank)))
    rows = np.linalg.qr(noise)[0].T
    values = np.geomspace(1, LOOSE.ridge, len(rows[:rank]))
    person = circuits.eigenbasis_filter(values, circuits.to_eigenbasis(rows[:rank]), LOOSE.ridge)
    vote = circuits.vote_circuit(photon, Isometry(rows[:people].T).inverse())
    voters = voting_photons(budget)
    return [(vote, voters), (circuits.flag_circuit(photon, person), budget - voters)]
