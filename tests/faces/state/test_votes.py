import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qfr.circuits import tally
from qfr.faces.state import votes


def test_no_camera_spends_its_budget_on_the_likely_people(enrol, people):
    found = enrol().identify(people[:5, 3], photons=200_000, camera=False)
    assert list(found.names) == [*"ABCDE"]
    assert found.photons.argmax(axis=1).tolist() == [0, 1, 2, 3, 4]
    assert found.photons.sum(axis=1).max() <= 200_000


@given(st.integers(2, 30), st.integers(0, 10**6))
def test_the_leaders_get_exactly_the_photons_left(count, photons):
    by_votes = np.random.default_rng(count).random((3, count))
    sent = votes.flag_photons(by_votes, photons)
    assert sent.sum(axis=1).tolist() == [photons - votes.voting_photons(photons)] * 3
    behind = by_votes > np.sort(by_votes)[:, :4][:, -1:]
    assert not sent[:, 1:][behind].any()
    values, _ = votes.join_flags(by_votes, sent, 0 * sent, 1, np.ones(count + 1))
    assert np.isfinite(values).all()


def test_the_circuits_for_estimates_share_the_photons_and_cost_as_stated():
    (vote, voters), (flag, testers) = votes.photon_circuits(16, 1000, 8, rank=8, resolution=8)
    assert (voters, testers) == (400, 600)
    # Both are isometries of 8 columns of 64 entries, behind a lens of 256 pixels.
    assert 8 * 64 / 2 < tally(vote).cx < tally(flag).cx < 2 * 8 * 64 + 256 + 2 * 64
