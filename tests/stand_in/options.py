"""One seeded call through a Sampler with random options, and what must hold of its bill."""

import os
import tempfile
import warnings
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from qiskit_ibm_runtime import Batch, Sampler, Session

import qfr
from qfr.execution.ibm import client
from tests.stand_in import serving

# Each option is set with some chance, to one of its values.
_OPTIONS = {
    "default_shots": (0.3, [10, 100_000]),
    "twirling.enable_gates": (0.5, [True, False]),
    "twirling.enable_measure": (0.5, [True, True, False]),
    "twirling.num_randomizations": (0.4, [1, 7, 64, 200]),
    "twirling.shots_per_randomization": (0.4, [30, 256, 5000]),
    "twirling.strategy": (0.3, ["active", "active-circuit", "all"]),
    "dynamical_decoupling.enable": (0.4, [True]),
    "dynamical_decoupling.sequence_type": (0.3, ["XpXm", "XY4"]),
    "execution.rep_delay": (0.6, [0.0, 1e-5, 5e-4, 1e-3, 2e-3, 2e-3, 5e-3]),
    "execution.init_qubits": (0.05, [False]),
    "execution.meas_type": (0.05, ["kerneled"]),
    "experimental": (0.05, [{"execution_path": "another"}]),
    "max_execution_time": (0.3, [1, 6, 40, 1000]),
    "environment.max_execution_time": (0.3, [1, 6, 40, 1000]),
}


def random_options(rng):
    options = {}
    for name, (chance, values) in _OPTIONS.items():
        if rng.random() < chance:
            group, _, leaf = name.rpartition(".")
            where = options.setdefault(group, {}) if group else options
            where[leaf] = values[rng.integers(len(values))]
    return options


def bill_with_random_options(seed):
    """The estimate over the bill, or None if the call was refused with nothing sent."""
    rng = np.random.default_rng(seed)
    options, shown = random_options(rng), []
    vector, shots = rng.random(2 ** rng.integers(1, 4)), int(rng.choice([100, 1024, 20_000]))
    budget, mode = [None, 10, 100, 1e4][rng.integers(4)], [nullcontext, Batch, Session][seed % 3]
    with (
        serving() as service,
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, {"QFR_JOBS": folder}),
        warnings.catch_warnings(action="ignore", category=DeprecationWarning),
    ):
        service.usage_fields = [{"seconds"}, {"ru"}, {"seconds", "ru"}][rng.integers(3)]
        backend = client.default_service().backend("ibm_manila")
        with mode(backend):
            confirm = None if budget else lambda cost: not shown.append(cost)
            device = qfr.Device(Sampler(backend, options), budget=budget, confirm=confirm)
            call = {"backend": device, "shots": shots, "seed": 0}
            try:
                cost = qfr.estimate(qfr.encode, vector, **call)
                qfr.submit(qfr.encode, vector, **call)
            except (qfr.RefusedError, qfr.InputError):
                assert not service.jobs
                return None
            service.clock.sleep(1e5)
            service.advance()
    own = [where.get("max_execution_time") for where in (options, options.get("environment", {}))]
    assert [job.status for job in service.jobs] == ["Completed"] * cost.jobs
    assert all(job.cap <= cap for job in service.jobs for cap in filter(None, own))
    caps = sum(job.cap for job in service.jobs)
    assert service.consumed <= caps == device.committed <= min(budget or shown[0].cap, cost.cap)
    assert abs(cost.seconds - service.consumed) <= service.consumed / 5
    return cost.seconds / service.consumed
