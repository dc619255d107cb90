"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Seed = Annotated[int | None, Option(help="Make the run repeatable.")]
Shots = Annotated[int | None, Option(help="Use only counts, from this many shots per circuit.")]
Backend = Annotated[str, Option(help="Where circuits run.")]
Solver = Annotated[str, Option(help="qaoa, adiabatic, anneal or exact.")]
Depth = Annotated[int, Option(help="QAOA layers.")]
Qubits = Annotated[int, Option(help="The widest circuit to run.")]
TimeLimit = Annotated[float, Option(help="Seconds for the exact solver.")]
FigurePath = Annotated[Path | None, Option("--out", help="A figure to write.")]
