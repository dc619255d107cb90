"""What the stand-in does with a job's circuits: check IBM's limits, and run them without noise."""

import math

from ibm_quantum_schemas.executor.version_2_0 import models
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.executor import Executor
from qiskit_ibm_runtime.quantum_program.converters import converters_2_0 as converters
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS

#: From IBM's guides "Job limits" and "Execute dynamic circuits".
LIMITS = {"executions": 10**7, "broadcasts": 2400, "instructions": 26.8e6, "pairs": 5 * 10**6}
#: The end of the devices' `rep_delay_range`.
LONGEST_PAUSE = 2e-3
_INSTRUCTIONS = {"rz": 1, "delay": 1, "sx": 2, "x": 2, "measure": 10, "reset": 17, "barrier": 0}


def decode(params):
    converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS[params["schema_version"]]
    return converter.decoder(converter.model.model_validate(params))[0]


def seconds(program, options, fake):
    """The guide "Workload usage": 2 s + (rep_delay + circuit length) x executions, with resets."""
    target, pause = fake.target, options.get("rep_delay")
    pause = fake.configuration().default_rep_delay if pause is None else pause
    if options.get("init_qubits", True) and "reset" in target and target["reset"][0,]:
        pause += target["reset"][0,].duration or 0
    return 2 + sum(
        (pause + _length(item.circuit, target)) * program.shots * math.prod(item.shape)
        for item in program.items
    )


def _length(circuit, target):
    """The longest chain of instructions. A condition's own gates are left out."""
    ends = dict.fromkeys(circuit.qubits, 0.0)
    for gate in circuit.data:
        on = tuple(circuit.find_bit(qubit).index for qubit in gate.qubits)
        known = target[gate.name].get(on) if gate.name in target else None
        took = gate.params[0] * target.dt if gate.name == "delay" else known and known.duration
        ends |= dict.fromkeys(gate.qubits, max(ends[q] for q in gate.qubits) + (took or 0))
    return max(ends.values())


def executions(program):
    return program.shots * sum(math.prod(item.shape) for item in program.items)


def fault_in(program, options, limits):
    """Why validation fails the job, if it does."""
    if not 0 <= (options.get("rep_delay") or 0) <= LONGEST_PAUSE:
        return "rep_delay is out of range"
    circuits = [item.circuit for item in program.items]
    load = dict.fromkeys(circuits[0].qubits, 50 * len(circuits))
    for gate in (gate for circuit in circuits for gate in circuit.data):
        if gate.name == "rzz" and not 0 <= gate.params[0] <= math.pi / 2:
            return "an rzz angle is out of range"
        for qubit in gate.qubits:
            load[qubit] = load.get(qubit, 0) + _INSTRUCTIONS.get(gate.name, 5)
    sizes = {
        "executions": executions(program),
        "broadcasts": sum(circuit.count_ops().get("if_else", 0) for circuit in circuits),
        "instructions": max(load.values()),
        "pairs": max(circuit.num_nonlocal_gates() for circuit in circuits),
    }
    return next((f"too many {name}" for name in sizes if sizes[name] > limits[name]), None)


def execute(program, seed):
    """The job's result, as the service encodes it."""
    for item in program.items:
        if hasattr(item, "samplex"):
            item.samplex.finalize()
    role, program._semantic_role = program._semantic_role, None
    items = [
        models.QuantumProgramResultItemModel(
            results={
                name: models.CompressedTensorModel.from_numpy(array) for name, array in item.items()
            },
            metadata=models.ItemMetadataModel(),
        )
        for item in Executor(AerSimulator(), {"simulator": {"seed_simulator": seed}})
        .run(program)
        .result()
    ]
    return models.QuantumProgramResultModel(
        data=items,
        metadata=models.MetadataModel(chunk_timing=[]),
        passthrough_data=converters.passthrough_data_to_2_0(program.passthrough_data),
        semantic_role=role,
    ).model_dump_json()
