"""Naming a face with no camera: each photon votes among all the people, or tests one leader.

The vote is one measurement, with an outcome for each person. Its amplitudes hold the mean face,
spread evenly, so the root of each tally is a linear reading of the probe with white noise. The
tallies rank everyone. The other photons go through the leaders' own circuits, whose flags measure
the part of the divergence that the votes cannot see.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, isqrt
from typing import NamedTuple

import numpy as np
import scipy  # its parts load on first use, which keeps start-up short
from qiskit import QuantumCircuit

from qfr._util.validation import qubits_for
from qfr.circuits import Isometry
from qfr.faces.pictures.amplitudes import separable, unit_rows
from qfr.faces.state.circuits import (
    eigenbasis_filter,
    flag_circuit,
    on_grid,
    through_lens,
    to_eigenbasis,
    vote_circuit,
)
from qfr.faces.state.rows import LOOSE, Lens, aperture, lenses, low_frequencies

# Votes do most of the naming, and flags give the divergence that tells a stranger.
_VOTE_SHARE = 0.4
# The flags' photons go to the background model and then the four leaders in these proportions.
# A probe is named by its nearest person beside the next three.
_FLAG_SHARES = 1, 4, 2, 1, 1
# Leaders differ by about a quarter in what the votes do not see, as a count of 16 flags does.
_PRIOR_FLAGS = 16
# Fitting the ballot solves a system with a row for each frequency.
_MAX_RESOLUTION = 32

#: Given the photons for each probe (rows) and entry: how many arrived, and the flags that rose.
SendPhotons = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Count(NamedTuple):
    """For each probe (rows) and entry: the divergence, its standard error, and the flags' tally."""

    values: np.ndarray
    stderr: np.ndarray
    arrived: np.ndarray
    raised: np.ndarray


@dataclass(frozen=True, eq=False)
class Ballot:
    """The measurement in which a photon votes.

    Attributes:
        lens: What the photon passes first.
        matrix: M, of orthonormal rows. A photon in the state v votes p with probability |M v|_p^2.
        covariances: M Y M^T for each person.
    """

    lens: Lens
    matrix: np.ndarray
    covariances: np.ndarray

    @classmethod
    def fit(cls, people: Sequence[np.ndarray], lens: Lens, ridge: float) -> "Ballot":
        """From each person's rows behind `lens`, by ridge regression from rows to their owners."""
        size = isqrt(people[0].shape[1])
        cut = aperture(size, _MAX_RESOLUTION)
        people = [low_frequencies(rows, _MAX_RESOLUTION) for rows in people]
        # One step of the power method, from the sum of the rows, finds a person's usual face.
        faces = unit_rows(np.array([rows.sum(axis=0) @ rows.T @ rows for rows in people]))
        faces *= np.sign(faces @ faces[0])[:, None]
        mean = unit_rows(faces.mean(axis=0))
        centred = np.vstack(people)
        centred -= np.outer(centred @ mean, mean)
        scatter = centred.T @ centred / len(people) + ridge * np.eye(len(mean))
        voters = faces[: len(mean)]
        contrasts = voters - voters.mean(axis=0)
        contrasts -= np.outer(contrasts @ mean, mean)
        weights = scipy.linalg.solve(scatter, contrasts.T, assume_a="pos").T
        # The weights are orthogonal to the mean and sum to zero, so the nearest isometry keeps it.
        matrix = scipy.linalg.polar(weights + np.linalg.norm(weights) * mean)[0]
        seen = [rows @ matrix.T for rows in people]
        covariances = np.array([one.T @ one + ridge * np.eye(len(matrix)) for one in seen])
        return cls((cut @ lens[0], cut @ lens[1]), matrix, covariances)

    @cached_property
    def gate(self) -> Isometry:
        """What turns row p of the matrix into the basis state p."""
        return Isometry(on_grid(self.matrix).T).inverse()

    def chances(self, states: Sequence[np.ndarray]) -> np.ndarray:
        """For the twin: each state's probability of each vote, and last of no vote."""
        table = []
        for state in states:
            viewed = separable(*self.lens, state)
            votes = (
                np.sum(np.abs(viewed @ self.matrix.T) ** 2, axis=0) / np.vdot(viewed, viewed).real
            )
            table.append([*votes, max(1 - votes.sum(), 0)])
        return np.array(table) / np.sum(table, axis=1, keepdims=True)

    def divergences(self, tallies: np.ndarray) -> np.ndarray:
        """Each probe's divergence from each person as the votes see it, up to a constant."""
        amplitudes = np.sqrt(tallies[:, :-1] / np.maximum(tallies.sum(axis=1, keepdims=True), 1))
        distances = np.einsum("ni,pin->np", amplitudes, self._precisions @ amplitudes.T)
        return distances - np.linalg.slogdet(self._precisions)[1]

    @cached_property
    def _precisions(self) -> np.ndarray:
        return np.linalg.inv(self.covariances)


def voting_photons(budget: int) -> int:
    """How many of a probe's photons vote."""
    return ceil(_VOTE_SHARE * budget)


def photon_circuits(
    size: int, budget: int, people: int, rank: int, resolution: int
) -> list[tuple[QuantumCircuit, int]]:
    """For their cost: a vote and a flag with random numbers in them, and the photons for each.

    A photon arrives in its state, so no gates load it.
    """
    [lens] = lenses(size, replace(LOOSE, resolution=resolution), 1)
    photon = through_lens(QuantumCircuit(2 * qubits_for(size)), lens)
    noise = np.random.default_rng(0).normal(size=(2 ** len(photon.qubits), max(people, rank)))
    rows = np.linalg.qr(noise)[0].T
    person = eigenbasis_filter(
        np.geomspace(1, 1e-4, len(rows[:rank])), to_eigenbasis(rows[:rank]), 1e-4
    )
    vote, voters = vote_circuit(photon, Isometry(rows[:people].T).inverse()), voting_photons(budget)
    return [(vote, voters), (flag_circuit(photon, person), budget - voters)]


def flag_leaders(
    by_votes: np.ndarray, send: SendPhotons, photons: int, units: np.ndarray, offsets: np.ndarray
) -> Count:
    """Spend `photons` on each probe's leaders, and join their flags with the votes.

    Entry 0 is the background model, and entry p + 1 the person in column p of `by_votes`. An
    entry's divergence is its flag's probability over its `units`, plus its `offsets`.
    """
    leaders = 1 + np.argsort(by_votes, axis=1, kind="stable")[:, : len(_FLAG_SHARES) - 1]
    tested = np.pad(leaders, [(0, 0), (1, 0)])
    shares = np.cumsum(_FLAG_SHARES[: tested.shape[1]])
    sent = np.zeros((len(by_votes), len(offsets)), int)
    np.put_along_axis(sent, tested, np.diff(photons * shares // shares[-1], prepend=0), axis=1)
    arrived, raised = send(sent)

    # Laplace's rule, so that a lucky few photons cannot win.
    chances = (raised + 1) / (arrived + 2)
    values = chances / units + offsets
    stderr = np.sqrt(chances * (1 - chances) / (arrived + 2)) / units
    values[:, 1:] = _joined(by_votes, values[:, 1:], arrived[:, 1:], raised[:, 1:])
    return Count(values, np.where(arrived > 0, stderr, np.inf), arrived.astype(int), raised)


def _joined(
    by_votes: np.ndarray, by_flags: np.ndarray, arrived: np.ndarray, raised: np.ndarray
) -> np.ndarray:
    """The votes' divergences, plus the part that they do not see.

    That part is taken from the flags of whoever leads the vote. Another's own flags move theirs
    away from it, the further the more flags their photons could be expected to raise.
    """
    unseen = by_flags - by_votes
    first = by_votes.argmin(axis=1)[:, None]
    common = np.take_along_axis(unseen, first, axis=1)
    expected = arrived * np.take_along_axis((raised + 1) / (arrived + 2), first, axis=1)
    return by_votes + common + expected / (expected + _PRIOR_FLAGS) * (unseen - common)
