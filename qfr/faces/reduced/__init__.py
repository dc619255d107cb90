"""The descriptor "reduced": the state protocol on five qubits, for present-day devices."""
