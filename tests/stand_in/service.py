"""The stand-in's accounts, devices, queue and bills.

They follow IBM's guides "Workload usage", "Introduction to execution modes" and "Migrate to
resource units", and the REST reference's limit of five submissions a minute.
"""

import json
import math
import threading
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import jwt
from qiskit_ibm_runtime import fake_provider

from tests.offline import TOKEN
from tests.stand_in import programs

INSTANCES = [f"crn:v1:bluemix:public:quantum-computing:us-east:a/stand-in:{n}::" for n in "ab"]
DEVICES = {
    "ibm_manila": fake_provider.FakeManilaV2,
    "ibm_fractional": fake_provider.FakeFractionalBackend,
}
_MAX_REQUESTS = 5000
_ENDED = ("Completed", "Failed", "Cancelled")
# A session that gets no job for this long stops being active.
_INTERACTIVE_TTL = 60
_snapshot = cache(lambda name: DEVICES[name]())


class Clock:
    """Stands in for the `time` module. Sleeping costs nothing."""

    now = 1.8e9

    def time(self):
        return self.now

    monotonic = time

    def sleep(self, seconds):
        self.now += seconds


@dataclass
class Job:
    id: str
    instance: str
    request: dict
    program: object
    created: float
    seconds: float
    started: float | None = None
    state: dict = field(default_factory=lambda: {"status": "Queued"})
    billed: float = 0
    result: str | None = None

    @property
    def cap(self):
        return self.request.get("cost")

    @property
    def tags(self):
        return self.request.get("tags", [])

    @property
    def options(self):
        return self.request["params"]["options"]

    @property
    def session(self):
        return self.request.get("session_id")

    @property
    def status(self):
        return self.state["status"]

    def public(self):
        known = {"id": self.id, "backend": self.request["backend"], "tags": self.tags}
        return known | {"program": {"id": self.request["program_id"]}, "state": self.state}


class Service:
    """The attributes are the knobs.

    `fault(method, path)` may give a status to answer with and do nothing, "524" to do the work and
    answer 524, "drop" to do it and not answer, or "slow" for an upload that takes two minutes.
    """

    def __init__(self):
        self.clock = Clock()
        self.jobs: list[Job] = []
        self.instances = list(INSTANCES)
        self.listing_delay, self.queue_wait, self.slowness = 5.0, 1.0, 1.0
        self.allowance = 1e6
        #: Usage is given in seconds, in resource units or in both. The rate is not published.
        self.usage_fields, self.units_per_second = {"seconds", "ru"}, 0.0217
        #: When jobs were accepted. The reference does not say what answers a sixth in a minute.
        self.submissions, self.too_soon, self.turned_away = [], 429, 0
        #: Sessions and batches, by id.
        self.sessions = {}
        self.limits = dict(programs.LIMITS)
        self.recalibrated = False
        #: The state that jobs end in, in place of completing.
        self.ending = None
        self.fault = lambda method, path: None
        self._requests = 0
        self._lock = threading.Lock()

    def handle(self, method, path, query, body, instance):
        with self._lock:
            self._requests += 1
            if self._requests > _MAX_REQUESTS:
                return 400, {"errors": "the client is in a loop"}
            if not path.startswith(("/jobs", "/backends", "/instances", "/sessions")):
                return 200, self._account(path)
            if instance not in self.instances:
                return 403, {"errors": "no access to this instance"}
            fault = self.fault(method, path)
            if isinstance(fault, int):
                return fault, {"errors": f"a fault, for apikey={TOKEN}"}
            self.clock.sleep(120 if fault == "slow" else 0.05)
            self.advance()
            answer = self._route(method, path.strip("/").split("/"), query, body, instance)
            return {"524": (524, ""), "drop": None}.get(fault, answer)

    def advance(self):
        """Run the queue, one job at a time, up to the present."""
        now, free = self.clock.now, 0.0
        for job in self.jobs:
            if (
                job.status == "Queued"
                and (start := max(job.created + self.queue_wait, free)) <= now
            ):
                if reason := programs.fault_in(job.program, job.options, self.limits):
                    job.state = {"status": "Failed", "reason": reason}
                else:
                    job.started, job.state = start, {"status": "Running"}
            if job.status == "Running":
                needed = self.slowness * job.seconds
                used = min(needed, job.cap or math.inf)
                job.billed = min(used, now - job.started)
                if job.started + used <= now:
                    late = {"status": "Cancelled", "reason": "ran too long", "reasonCode": 1305}
                    job.state = self.ending or ({"status": "Completed"} if used == needed else late)
            if job.status not in _ENDED:
                break
            free = max(free, (job.started or 0) + job.billed)

    @property
    def consumed(self):
        """All seconds billed: each job's own, except that a session bills while it is active."""
        dedicated = [key for key, one in self.sessions.items() if one["mode"] == "dedicated"]
        alone = sum(job.billed for job in self.jobs if job.session not in dedicated)
        return alone + sum(map(self._active_seconds, dedicated))

    def _active_seconds(self, session):
        end = self.sessions[session].get("closed", self.clock.now)
        total = active_until = 0.0
        for job in self.jobs:
            if job.session == session and job.started:
                done = job.started + job.billed
                until = max(done, min(done + _INTERACTIVE_TTL, end))
                total += until - max(job.started, active_until)
                active_until = until
        return total

    def _usage(self, seconds, in_seconds, in_units):
        fields = {
            "seconds": {in_seconds: seconds},
            "ru": {in_units: seconds * self.units_per_second},
        }
        return {name: value for kind in self.usage_fields for name, value in fields[kind].items()}

    def _submit(self, request, instance):
        now = self.clock.now
        if sum(now - earlier < 60 for earlier in self.submissions) >= 5:
            self.turned_away += 1
            return self.too_soon, {"errors": "rate limit exceeded"}
        if "closed" in self.sessions.get(request.get("session_id"), {}):
            return 409, {"errors": "the session is closed"}
        self.submissions.append(now)
        program, options = programs.decode(request["params"]), request["params"]["options"]
        seconds = programs.seconds(program, options, _snapshot(request["backend"]))
        self.jobs.append(Job(f"job{len(self.jobs):03}", instance, request, program, now, seconds))
        return 200, self.jobs[-1].public()

    def _account(self, path):
        if path.endswith("/token"):
            token = jwt.encode({"iat": 0, "exp": 2**33}, "a key that nobody ever checks ok")
            return {"access_token": token}
        if path.endswith("/search"):
            entry = {"doc": {"extensions": {"any": 1}}, "service_plan_unique_id": "p", "tags": []}
            return {"items": [entry | {"crn": crn, "name": crn[-3]} for crn in self.instances]}
        return {
            "overview_ui": {"en": {"display_name": "Open"}},
            "metadata": {"pricing": {"type": "free"}},
        }

    def _route(self, method, parts, query, body, instance):
        own = [job for job in self.jobs if job.instance == instance]
        match parts:
            case ["backends"]:
                return 200, {"devices": [{"name": name} for name in DEVICES]}
            case ["backends", name, what]:
                return 200, self._device(name, what)
            case ["instances", "usage"]:
                used = self._usage(self.consumed, "usage_consumed_seconds", "usage_consumed_ru")
                limit = self._usage(self.allowance, "usage_limit_seconds", "usage_limit_ru")
                return 200, used | limit
            case ["sessions"]:
                session = {"id": f"session{len(self.sessions)}"} | json.loads(body)
                self.sessions[session["id"]] = session
                return 200, session
            case ["sessions", session, *_]:
                if method != "GET":
                    self.sessions[session].setdefault("closed", self.clock.now)
                return 200, self.sessions[session]
            case ["jobs"] if method == "POST":
                return self._submit(json.loads(body), instance)
            case ["jobs"]:
                listed = [
                    job.public()
                    for job in own
                    if job.created + self.listing_delay <= self.clock.now
                    and set(query.get("tags", ())) <= set(job.tags)
                ]
                return 200, {"jobs": listed, "count": len(listed)}
            case ["jobs", job_id, *what] if found := [job for job in own if job.id == job_id]:
                return self._about(found[0], *what)
        return 404, {"errors": "not found"}

    def _about(self, job, what=None):
        if what == "cancel":
            if job.status in _ENDED:
                return 409, {"errors": "the job has ended"}
            job.state = {"status": "Cancelled"}
            return 200, {}
        if what == "metrics":
            status = "complete" if job.status in _ENDED else "pending"
            usage = self._usage(job.billed, "qpu_charge_time_seconds", "value")
            return 200, {"usage": {"status": status, "unit": "resource_units"} | usage}
        if what == "results":
            if job.result is None and job.status == "Completed":
                program = programs.decode(job.request["params"])
                job.result = programs.execute(program, 10**6 * int(job.id[3:]))
            return 200, job.result or ""
        return 200, job.public()

    def _device(self, name, what):
        if what == "status":
            return {"state": True, "status": "active"}
        fake = DEVICES[name]
        file = fake.conf_filename if what == "configuration" else fake.props_filename
        known = json.loads((Path(fake.dirname) / file).read_text()) | {"backend_name": name}
        if what == "configuration":
            known["rep_delay_range"] = [0, programs.LONGEST_PAUSE * 1e6]
        for gate in known["gates"] if self.recalibrated and what == "properties" else ():
            for entry in gate["parameters"]:
                if len(gate["qubits"]) == 2 and entry["name"] == "gate_error":
                    entry["value"] = 1e-3 * (1 + 5 * sum(gate["qubits"]) % 7)
        return known
