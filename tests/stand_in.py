"""A stand-in for IBM's server, under the real client. Jobs are files, so they outlive a process.

Only the client's HTTP layer is replaced. Signing in, encoding, twirling, job states and decoding
are the client's own. Circuits run without noise.
"""

import json
import socket
import uuid
from pathlib import Path

from ibm_quantum_schemas.executor.version_2_0 import models
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import fake_provider, qiskit_runtime_service
from qiskit_ibm_runtime.accounts import account, management
from qiskit_ibm_runtime.api.exceptions import RequestsApiError
from qiskit_ibm_runtime.executor import Executor
from qiskit_ibm_runtime.quantum_program.converters import converters_2_0 as converters
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS

from qfr.execution.ibm import client, tracking

TOKEN = "stand-in-token-0123456789"
INSTANCE = "crn:v1:bluemix:public:quantum-computing:us-east:a/stand-in::"
DEVICES = {"ibm_torino": fake_provider.FakeTorino, "ibm_miami": fake_provider.FakeMiami}


def install(folder, monkeypatch):
    """Point the client at a Server, with an account in the environment and no network."""
    server = Server(Path(folder))
    instances = [{"crn": INSTANCE, "plan": "open", "name": "a", "tags": [], "pricing_type": "free"}]
    monkeypatch.setattr(socket.socket, "connect", _offline)
    monkeypatch.setattr(socket, "getaddrinfo", _offline)
    monkeypatch.setattr(qiskit_runtime_service, "RuntimeClient", lambda _: server)
    monkeypatch.setattr(account.Account, "list_instances", lambda _: instances)
    monkeypatch.setattr(management, "_DEFAULT_ACCOUNT_CONFIG_JSON_FILE", f"{folder}/account")
    monkeypatch.setattr(tracking, "LISTING_DELAY", 0)
    monkeypatch.setenv("QISKIT_IBM_TOKEN", TOKEN)
    monkeypatch.setenv("QISKIT_IBM_INSTANCE", INSTANCE)
    client.default_service.cache_clear()
    return server


def _offline(*_, **__):
    raise AssertionError("a test tried to reach the network")


class Server:
    """`state` is what a job that has not ended reports next. `step` is told of every request."""

    _instance = INSTANCE

    def __init__(self, folder):
        self.folder = folder
        self.state = {"status": "Completed"}
        self.recalibrated = False
        self.step = lambda name: None
        folder.mkdir(exist_ok=True)

    def jobs(self):
        return [json.loads(path.read_text()) for path in sorted(self.folder.glob("*.json"))]

    def program(self, job):
        converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS[job["params"]["schema_version"]]
        return converter.decoder(converter.model.model_validate(job["params"]))[0]

    def list_backends(self, include_mocks=False):
        return [{"name": name} for name in DEVICES]

    def backend_configuration(self, backend_name, **_):
        return self._snapshot(backend_name, "conf_filename") | {"backend_name": backend_name}

    def backend_properties(self, backend_name, **_):
        properties = self._snapshot(backend_name, "props_filename")
        for gate in properties["gates"] if self.recalibrated else ():
            for entry in gate["parameters"]:
                if gate["gate"] == "cz" and entry["name"] == "gate_error" and entry["value"] < 1:
                    entry["value"] = 1e-3 * (1 + sum(gate["qubits"]) % 7)
        return properties

    def backend_status(self, backend_name):
        status = {"operational": True, "pending_jobs": 0, "status_msg": "active"}
        return status | {"backend_name": backend_name, "backend_version": "1.0.0"}

    def cloud_usage(self):
        return {}

    def program_run(self, program_id, backend_name, params, job_tags, **_):
        self.step("before submit")
        job = {"id": f"{len(self.jobs()):03}{uuid.uuid4().hex[:8]}", "backend": backend_name}
        job |= {"program": {"id": program_id}, "params": params, "tags": job_tags}
        self._store(job | {"state": {"status": "Queued"}})
        self.step("after submit")
        return job

    def job_get(self, job_id, **_):
        self.step("wait")
        job = self._load(job_id)
        if job["state"]["status"] == "Queued":
            self._store(job := job | {"state": self.state})
        return job

    def jobs_get(self, job_tags, **_):
        found = [job for job in self.jobs() if set(job_tags) <= set(job["tags"])]
        return {"jobs": found, "count": len(found)}

    def job_cancel(self, job_id):
        self._store(self._load(job_id) | {"state": {"status": "Cancelled"}})

    def job_results(self, job_id):
        self.step("before fetch")
        job = self._load(job_id)
        if job["state"]["status"] != "Completed":
            return ""
        if "results" not in job:
            self._store(job := job | {"results": self._execute(job)})
        self.step("after fetch")
        return job["results"]

    def _execute(self, job):
        program = self.program(job)
        for item in program.items:
            if hasattr(item, "samplex"):
                item.samplex.finalize()
        role, program._semantic_role = program._semantic_role, None
        seed = {"simulator": {"seed_simulator": int(job["id"][:3])}}
        items = [
            models.QuantumProgramResultItemModel(
                results={
                    name: models.CompressedTensorModel.from_numpy(array)
                    for name, array in item.items()
                },
                metadata=models.ItemMetadataModel(),
            )
            for item in Executor(AerSimulator(), seed).run(program).result()
        ]
        return models.QuantumProgramResultModel(
            data=items,
            metadata=models.MetadataModel(chunk_timing=[]),
            passthrough_data=converters.passthrough_data_to_2_0(program.passthrough_data),
            semantic_role=role,
        ).model_dump_json()

    def _snapshot(self, name, kind):
        fake = DEVICES[name]
        return json.loads((Path(fake.dirname) / getattr(fake, kind)).read_text())

    def _load(self, job_id):
        path = self.folder / f"{job_id}.json"
        if not path.exists():
            raise RequestsApiError("not found", status_code=404)
        return json.loads(path.read_text())

    def _store(self, job):
        (self.folder / f"{job['id']}.json").write_text(json.dumps(job))
