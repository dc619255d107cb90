"""What an optimiser found, in words."""

from typing import Any

from qfr.cli.output import table


def accounts(result: Any, measure: str, sign: int = 1) -> str:
    """An optimiser's result beside the reference and the controls, and what the circuits did.

    Figures are `sign` times the energy. An assignment's controls are for its QUBO, and left out.
    """
    facts = result.details
    key = "objective" if "objective" in facts else "energy"
    reference = f"classical reference ({'optimal' if facts['reference_proven'] else 'not proven'})"
    rows = {facts["solver"]: facts[key], reference: facts[f"reference_{key}"]}
    if key == "energy":
        rows |= {f"{name} control": value for name, value in facts.get("controls", {}).items()}
    lines = [table(["", measure], ([name, f"{sign * e + 0:.10g}"] for name, e in rows.items()))]
    if facts.get("subproblems"):
        lines += [
            f"\nCircuits: {facts['subproblems']}, of up to {result.resources.qubits} qubits.",
            f"Before repair, {facts['optimum_frequency']:.1%} of their samples were optimal "
            f"({facts['uniform_probability']:.2%} of feasible states are).",
            f"Reductions settled {facts['reduced_variables']} variables. Repair improved "
            f"{facts['repaired_subproblems']} of the circuits' answers.",
        ]
    return "\n".join([*lines, f"Check {result.verdict}"])
