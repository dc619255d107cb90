"""Naming a face with no camera: each photon votes among all the people, or tests one leader.

With no camera, no picture is formed, and each photon can be measured only once. Some photons vote:
one measurement has an outcome for each person, and its tally ranks everyone. The other photons go
through the circuits of the leaders. Those raise a flag qubit with probability r <v|Y^-1|v>, which
measures the part of the divergence that the votes cannot see.

Every outcome's amplitude has an equal part from the mean face, which keeps it positive. The root of
a tally is therefore a linear reading of the probe, with white noise.

This module has the arithmetic. `flags` gets the counts from circuits, and the twin draws them.
`by_votes` is the table of `Vote.divergences`, with a column for each person. In tables of flags,
column 0 is the background model and column p + 1 is person p.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, isqrt

import numpy as np
import scipy  # its parts load on first use, which keeps start-up short
from qiskit import QuantumCircuit

from qfr._util.validation import qubits_for
from qfr.circuits import Isometry
from qfr.faces.pictures.amplitudes import separable, unit_rows
from qfr.faces.state import circuits
from qfr.faces.state.rows import LOOSE, Lens, aperture, lenses, low_frequencies

# The share of photons that vote. Votes do most of the naming, and flags give the divergence that
# tells a stranger.
_VOTE_SHARE = 0.4
# The flags' photons go to the background model and then the four leaders in these proportions.
# The rule for strangers compares the first leader with the next three, so it gets the most.
_FLAG_SHARES = 1, 4, 2, 1, 1
# A leader's own flags get half the weight once this many are expected. Leaders differ by about 25%
# in what the votes do not see, which is also the noise of a count of 16. Trusting their own flags
# alone loses 15 points of accuracy on ORL at 3,000 photons.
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
        """By ridge regression from rows to their owners. `people` are their Z behind `lens`."""
        low_pass = aperture(isqrt(people[0].shape[1]), _MAX_RESOLUTION)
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
        # The polar factor is the nearest isometry. The weights are orthogonal to the mean and sum
        # to zero, so it keeps the mean's equal part in every row.
        matrix = scipy.linalg.polar(weights + np.linalg.norm(weights) * mean)[0]
        projected = [rows @ matrix.T for rows in people]
        covariances = [rows.T @ rows + ridge * np.eye(len(matrix)) for rows in projected]
        return cls((low_pass @ lens[0], low_pass @ lens[1]), matrix, np.linalg.inv(covariances))

    @cached_property
    def gate(self) -> Isometry:
        """The gate that turns row p of the matrix into the basis state p."""
        return Isometry(circuits.pad_pictures(self.matrix).T).inverse()

    def probabilities(self, states: Sequence[np.ndarray]) -> np.ndarray:
        """By NumPy, each state's probability of each vote, and last of no vote."""
        table = []
        for state in states:
            viewed = separable(*self.lens, state)
            votes = np.sum(np.abs(viewed @ self.matrix.T) ** 2, axis=0)
            no_vote = max(np.vdot(viewed, viewed).real - votes.sum(), 0)
            table.append([*votes, no_vote])
        return np.array(table) / np.sum(table, axis=1, keepdims=True)

    def divergences(self, tallies: np.ndarray) -> np.ndarray:
        """Each probe's divergence from each person as the votes see it, up to a constant.

        That is a^T C^-1 a + log det C, for the roots a of the votes' shares and C = M Y M^T.
        """
        amplitudes = np.sqrt(tallies[:, :-1] / np.maximum(tallies.sum(axis=1, keepdims=True), 1))
        distances = np.einsum("ni,pin->np", amplitudes, self.precisions @ amplitudes.T)
        return distances - np.linalg.slogdet(self.precisions)[1]


def voting_photons(budget: int) -> int:
    """How many of a probe's photons vote."""
    return ceil(_VOTE_SHARE * budget)


def flag_photons(by_votes: np.ndarray, budget: int) -> np.ndarray:
    """For each probe, how many of the photons that do not vote go to each column of flags."""
    leaders = 1 + np.argsort(by_votes, axis=1, kind="stable")[:, : len(_FLAG_SHARES) - 1]
    tested = np.insert(leaders, 0, values=0, axis=1)  # the background model comes first
    # Rounding the running totals makes the whole numbers add up exactly.
    shares = np.cumsum(_FLAG_SHARES[: tested.shape[1]])
    totals = (budget - voting_photons(budget)) * shares // shares[-1]
    photons = np.zeros((len(by_votes), 1 + by_votes.shape[1]), int)
    np.put_along_axis(photons, tested, np.diff(totals, prepend=0), axis=1)
    return photons


def join_flags(
    by_votes: np.ndarray,
    arrived: np.ndarray,
    raised: np.ndarray,
    flag_scale: np.ndarray | float,
    offsets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The divergences and their standard errors, once `raised` flags rose of `arrived` photons.

    By its flags alone, a divergence is the flag's probability over `flag_scale`, plus its offset.
    The first leader's is just that, and its gap to `by_votes` is what the votes do not see. Anyone
    else's gap is a weighted mean of the first leader's and their own, which counts for more the
    more flags their photons should raise. Where no photon arrived, the error is infinite.
    """
    # Laplace's rule of succession, so that a lucky few photons cannot win.
    probabilities = (raised + 1) / (arrived + 2)
    values = probabilities / flag_scale + offsets
    stderr = np.sqrt(probabilities * (1 - probabilities) / (arrived + 2)) / flag_scale

    gaps, leader = values[:, 1:] - by_votes, by_votes.argmin(axis=1, keepdims=True)
    leaders_gap = np.take_along_axis(gaps, leader, axis=1)
    expected_flags = arrived[:, 1:] * np.take_along_axis(probabilities[:, 1:], leader, axis=1)
    own_weight = expected_flags / (expected_flags + _PRIOR_FLAGS)
    values[:, 1:] = by_votes + leaders_gap + own_weight * (gaps - leaders_gap)
    return values, np.where(arrived > 0, stderr, np.inf)


def photon_circuits(
    size: int, budget: int, people: int, rank: int, resolution: int
) -> list[tuple[QuantumCircuit, int]]:
    """A vote's circuit and a flag's, each with its share of `budget` photons, to estimate costs.

    They have the gates of a real gallery of this size, with random angles.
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
