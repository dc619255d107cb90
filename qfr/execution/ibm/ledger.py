"""The record on disk of every job that was, or was about to be, sent to IBM.

A run is a folder, named by a hash of the call and a serial number. It holds `run.json` and one
file for each job. Files are replaced atomically, and hold no token.
"""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from qfr.errors import BackendError, InputError, from_extra
from qfr.io.files import reading, require_version, write_text

FORMAT = "qfr-ledger"
VERSION = 1
SUBMITTING, WAITING, DONE = "submitting", "waiting", "done"
FAILED, TIMED_OUT, CANCELLED, NEVER_SENT = "failed", "timed out", "cancelled", "never sent"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def ledger_folder() -> Path:
    return Path(os.environ.get("QFR_JOBS") or Path.home() / ".qfr" / "jobs")


@dataclass
class JobRecord:
    """One job. It is stored, with its tag, before it is submitted.

    `keys` identify the logical circuits. `measured` and `counts` go on past them to the readout
    calibration. An outcome is an integer whose lowest bit is the first measured qubit.
    """

    number: int
    round: int
    shots: int
    seconds: float
    instance: str | None
    keys: list[str]
    names: list[str]
    shares: list[bool]
    measured: list[list[int]]
    tag: str = field(default_factory=lambda: f"qfr-{uuid.uuid4().hex[:20]}")
    created: str = field(default_factory=now)
    status: str = SUBMITTING
    job_id: str | None = None
    message: str | None = None
    counts: list[dict[int, int]] | None = None

    @property
    def open(self) -> bool:
        return self.status in (SUBMITTING, WAITING)

    @property
    def paid(self) -> bool:
        """Whether the job has counts or may yet have them, so that it must not be sent again."""
        return self.open or self.status == DONE


@dataclass
class RunRecord:
    """One call. Every seed that the call does not fix itself follows from `seed`.

    `local` marks a rehearsal in the client's local mode.
    """

    id: str
    call: str
    backend: str
    local: bool
    seed: int
    created: str = field(default_factory=now)
    finished: str | None = None
    result: dict[str, Any] | None = None

    @property
    def folder(self) -> Path:
        return ledger_folder() / self.id

    def jobs(self) -> list[JobRecord]:
        jobs = [_read(path, JobRecord) for path in self.folder.glob("job-*.json")]
        for job in jobs:
            job.counts = job.counts and [{int(k): n for k, n in one.items()} for one in job.counts]
        return sorted(jobs, key=lambda job: job.number)

    def save(self, job: JobRecord | None = None) -> None:
        """Store one of the run's jobs, or the run itself."""
        self.folder.mkdir(parents=True, exist_ok=True)
        name = f"job-{job.number}.json" if job else "run.json"
        header = {"format": FORMAT, "version": VERSION}
        write_text(self.folder / name, json.dumps(header | asdict(job or self)))


def runs(key: str = "*") -> list[RunRecord]:
    """The runs of one call, or all runs, from the oldest on."""
    found = [_read(path, RunRecord) for path in ledger_folder().glob(f"{key}-*/run.json")]
    return sorted(found, key=lambda run: (run.created, len(run.id), run.id))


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
    with reading(path) as file:
        try:
            stored = json.load(file)
            require_version(stored, FORMAT, VERSION)
            return kind(**{k: v for k, v in stored.items() if k not in ("format", "version")})
        except InputError:
            raise
        except (ValueError, LookupError, TypeError) as error:
            raise InputError("is a damaged record of the job ledger") from error
