"""What an optimiser found, in words."""

from typing import Any

from qfr.cli.output import table


def compared(result: Any, measure: str, sign: int = 1) -> str:
    """An optimiser's result beside the reference and the controls, and what the circuits did.

    Figures are `sign` times the energy. An assignment's energies are its QUBO's, and left out.
    """
    from qfr.optimize.solvers.accounts import control_rows, summary

    facts = result.details
    key = "objective" if "objective" in facts else "energy"
    notes = facts.get("reference_method"), "optimal" if facts["reference_proven"] else "not proven"
    reference = f"classical reference ({', '.join(filter(None, notes))})"
    rows = {facts["solver"]: facts[key], reference: facts[f"reference_{key}"]}
    if key == "energy":
        rows |= control_rows(facts)
    lines = [table(["", measure], ([name, f"{sign * e + 0:.10g}"] for name, e in rows.items())), ""]
    if result.resources.runs:
        lines.append(
            f"Circuits: {result.resources.runs}, of up to {result.resources.qubits} qubits."
        )
    if "summary" in facts:
        lines.append(summary(facts, measure, sign) if key == "energy" else facts["summary"])
    return "\n".join([*lines, f"Check {result.verdict}"])
