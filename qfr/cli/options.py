"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Seed = Annotated[int | None, Option(help="Make the run repeatable.")]
Shots = Annotated[int | None, Option(help="Use only counts, from this many shots per circuit.")]
Backend = Annotated[str, Option(help="aer, aer_gpu, fake_torino or its kin, or ibm:NAME.")]
Solver = Annotated[str, Option(help="qaoa, adiabatic, anneal or exact.")]
Tol = Annotated[float | None, Option(help="The relative error wanted.")]
Depth = Annotated[int | None, Option(help="QAOA layers: 3, or 2 under noise.")]
Qubits = Annotated[
    int | None, Option(help="The widest circuit: 20; under noise 8, or all of a sparse graph.")
]
TimeLimit = Annotated[float | None, Option(help="Seconds for the exact solver: 60.")]
FigurePath = Annotated[Path | None, Option("--out", help="A figure to write.")]
Report = Annotated[Path | None, Option(help="An .html report to write, or its table as .csv.")]
AssignmentSolver = Annotated[
    str,
    Option(help="tabu, exact, sm, smac, pgm, ipfp, rrwm, ga, gnccp, qaoa, adiabatic or anneal."),
]
Candidates = Annotated[
    float | None, Option(help="For a QUBO solver: assignments to keep per node.")
]
