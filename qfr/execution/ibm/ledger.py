"""The record on disk of every job that was, or was about to be, sent to IBM.

A run is a folder, named by a hash of the call and a serial number. It holds `run.json` and two
files for each job: its record and its compiled circuits. Files are replaced atomically, and hold
no token. Each format only added fields, so an earlier record is read with their defaults.
"""

import hashlib
import json
import math
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

from qiskit import QuantumCircuit, qpy

from qfr._util.versions import __version__
from qfr.circuits.storage import QPY_VERSION
from qfr.errors import BackendError, InputError, from_extra
from qfr.execution.ibm.client import Usage, log
from qfr.io.files import reading, replacing, require_version, write_text

FORMAT = "qfr-ledger"
VERSION = 3
# A job's statuses. An EMPTY job came back without counts, and a LOST one can no longer be found.
SUBMITTING, WAITING, DONE = "submitting", "waiting", "done"
FAILED, TIMED_OUT, CANCELLED, EMPTY = "failed", "timed out", "cancelled", "empty"
NEVER_SENT, REJECTED, LOST = "never sent", "rejected", "lost"
_PACKAGE = Path(__file__).parents[2]
_IMPORTED_AT = time.time()


class DamagedError(InputError):
    """A file of the ledger does not hold a record."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@cache
def this_qfr() -> str:
    """qfr's version with a hash of its source, since any edit may change how calls are keyed."""
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*.py")):
        if not path.stem.isidentifier():
            continue  # an editor's lock or backup file
        digest.update(path.read_bytes())
        if path.stat().st_mtime > _IMPORTED_AT:
            # This process may be running the file's earlier text, so no other may get its hash.
            digest.update(str(_IMPORTED_AT).encode())
    return f"{__version__}+{digest.hexdigest()[:8]}"


def ledger_folder() -> Path:
    return Path(os.environ.get("QFR_JOBS") or Path.home() / ".qfr" / "jobs")


@dataclass
class JobRecord:
    """One job. It is stored before it is submitted. The fields' names are part of the format."""

    #: Jobs and rounds are numbered from 1 within their run.
    number: int
    round: int
    shots: int
    #: Device time: qfr's estimate. `cap` is the most that IBM may bill, and `billed` what it did.
    seconds: float
    #: The instance of the user's account that it was sent to.
    instance: str | None
    #: Each requested circuit's hash, from `request_keys`, and its name.
    keys: list[str]
    names: list[str]
    #: Whether each circuit's histogram is wanted, and so has its readout errors corrected.
    shares: list[bool]
    #: The physical qubits that each circuit measures, and then those of any readout calibration.
    measured: list[list[int]]
    #: It goes out with the job, which can then be found even if its id never comes back.
    tag: str = field(default_factory=lambda: f"qfr-{uuid.uuid4().hex[:20]}")
    created: str = field(default_factory=now)
    status: str = SUBMITTING
    job_id: str | None = None
    message: str | None = None
    #: In the order of `measured`. An outcome's lowest bit is the first measured qubit.
    counts: list[dict[int, int]] | None = None
    cap: int | None = None
    billed: float | None = None
    #: The bill in IBM's resource units, which may come without one in seconds.
    units: float | None = None
    #: The Unix time from which it was unclear how many jobs carry this tag, if it ever was.
    doubted: float | None = None
    #: Other jobs with this tag, by id: each one's "status", "billed" and "units".
    duplicates: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def pending(self) -> bool:
        return self.status in (SUBMITTING, WAITING)

    @property
    def paid(self) -> bool:
        """Whether the job has counts or may yet have them, so that it must not be sent again."""
        return self.pending or self.status == DONE

    @property
    def sent(self) -> bool:
        """Whether the job may have reached the service."""
        return self.status not in (NEVER_SENT, REJECTED)

    @property
    def bills(self) -> list[Usage]:
        """What was billed for the job and for each duplicate."""
        own = [Usage(self.billed, self.units)] if self.sent else []
        return own + [Usage(one["billed"], one.get("units")) for one in self.duplicates.values()]

    @property
    def charge(self) -> tuple[float, float]:
        """The seconds that the job and its duplicates take from a budget, and those billed.

        Each copy that ran takes its whole cap, and so does a job that is still to run.
        """
        cap = self.cap or math.ceil(self.seconds)  # format 1 has no caps
        # This stands in for a bill that is not known in seconds.
        expected = cap if self.status == TIMED_OUT else self.seconds
        bills = [expected if bill.seconds is None else bill.seconds for bill in self.bills]
        committed = sum(max(cap, bill) for bill in bills if bill > 0)
        if self.paid:
            committed = max(committed, cap)
        return committed, sum(bills)


@dataclass
class RunRecord:
    """One making of a call. The fields' names are part of the format."""

    id: str
    #: The function's name.
    call: str
    backend: str
    #: Whether it is a rehearsal, whose jobs are simulated on this machine.
    local: bool
    #: Every seed that the call does not fix itself follows from this one.
    seed: int
    created: str = field(default_factory=now)
    finished: str | None = None
    result: dict[str, Any] | None = None
    #: A hash of the call's arguments. Format 1 has it only as the start of `id`.
    key: str | None = None
    #: A hash of the code of the functions among those arguments. It is new in format 3.
    code: str | None = None
    #: `this_qfr()` where the key was made. It is new in format 3.
    qfr: str | None = None

    @property
    def folder(self) -> Path:
        return ledger_folder() / self.id

    @property
    def first_key(self) -> str:
        """The key of the call that started it. `key` is that of the last call that took it over."""
        return self.id.rpartition("-")[0]

    @property
    def key_is_reliable(self) -> bool:
        """Whether the call that started it is sure to have `key` in this process."""
        return self.qfr == this_qfr() and self.key == self.first_key

    def jobs(self) -> list[JobRecord]:
        return sorted(map(read_job, job_files(self.id)), key=lambda job: job.number)

    def save(self, job: JobRecord | None = None) -> None:
        """Store one of the run's jobs, or the run itself."""
        self.folder.mkdir(parents=True, exist_ok=True)
        name = f"job-{job.number}.json" if job else "run.json"
        header = {"format": FORMAT, "version": VERSION}
        write_text(self.folder / name, json.dumps(header | asdict(job or self)))

    def save_circuits(self, job: JobRecord, circuits: list[QuantumCircuit]) -> None:
        with replacing(self.folder / f"job-{job.number}.qpy") as file:
            qpy.dump(circuits, file, version=QPY_VERSION)

    def circuits(self, job: JobRecord) -> list[Any]:
        """The job's compiled circuits, or Nones. No result depends on them."""
        path = self.folder / f"job-{job.number}.qpy"
        if path.exists():
            try:
                with path.open("rb") as file:
                    return qpy.load(file)
            except Exception as error:  # it is damaged, or a newer Qiskit wrote it
                log.warning("the result lacks the compiled circuits in %s: %s", path, error)
        return [None] * len(job.keys)


def run_ids() -> list[str]:
    """Every run's id, whether or not its records can be read. "key-9" comes before "key-10"."""
    paths = [*ledger_folder().glob("*-*/run.json"), *ledger_folder().glob("*-*/job-*.json")]
    return sorted({path.parent.name for path in paths}, key=lambda name: (len(name), name))


def job_files(run_id: str) -> list[Path]:
    return sorted((ledger_folder() / run_id).glob("job-*.json"))


def read_run(run_id: str) -> RunRecord:
    run = _read(ledger_folder() / run_id / "run.json", RunRecord)
    run.id = run_id
    return run


def read_job(path: Path) -> JobRecord:
    return _read(path, JobRecord)


def unfinished_runs(key: str) -> list[RunRecord]:
    """The unfinished runs with this key, and those whose own key cannot be relied on.

    A damaged run is an error only if its id has this key.
    """
    found = []
    for run_id in run_ids():
        try:
            found.append(read_run(run_id))
        except InputError:
            if run_id.startswith(f"{key}-"):
                raise
    unfinished = [run for run in found if not run.finished]
    return [run for run in unfinished if run.key == key or not run.key_is_reliable]


def next_id(key: str) -> str:
    """The id for a new run of the call with this key."""
    serials = (name.rpartition("-")[2] for name in run_ids() if name.startswith(f"{key}-"))
    return f"{key}-{max((int(one) for one in serials if one.isdecimal()), default=0) + 1}"


@contextmanager
def locked(key: str) -> Iterator[None]:
    """Keep a second process from submitting the same call's jobs. The lock dies with its holder."""
    filelock = from_extra("filelock")
    ledger_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        held = filelock.FileLock(ledger_folder() / f".{key}.lock").acquire(timeout=0)
    except filelock.Timeout as error:
        raise BackendError("another process is already making this same run") from error
    with held:
        yield


def _read(path: Path, kind: type) -> Any:
    """The JobRecord or RunRecord in a file, once each field is seen to have its type."""
    advice = f"restore it, or give the run up with `qfr jobs cancel {path.parent.name}`"
    if not path.exists():
        raise DamagedError(f"{path}: is missing from the job ledger; {advice}")
    with reading(path) as file:
        try:
            stored = json.load(file)
            require_version(stored, FORMAT, VERSION)
            record = kind(**{k: v for k, v in stored.items() if k not in ("format", "version")})
            if not all(_has_type(getattr(record, one.name), one.type) for one in fields(record)):
                raise TypeError
            if kind is JobRecord and (record.counts or record.status == DONE):
                # JSON holds the outcomes as text. Every circuit must have its counts.
                pairs = zip(record.counts, record.measured, strict=True)
                record.counts = [{int(k): int(n) for k, n in one.items()} for one, _ in pairs]
            return record
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise DamagedError(f"is a damaged record of the job ledger; {advice}") from error


def _has_type(value: Any, kind: Any) -> bool:
    if isinstance(kind, UnionType):
        return any(_has_type(value, option) for option in get_args(kind))
    if kind is float:
        return isinstance(value, int | float)
    # Of `list[str]`, only the list is checked.
    return isinstance(value, get_origin(kind) or kind)
