"""Options that several commands share."""

from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Seed = Annotated[int | None, Option(help="Make the run repeatable.")]
Shots = Annotated[int | None, Option(help="Use only counts, from this many shots per circuit.")]
Backend = Annotated[str, Option(help="Where circuits run.")]
