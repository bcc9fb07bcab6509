"""Aer's density matrix for a user's own circuit, scheduled by Qiskit, with nothing of qexp's."""

import functools

import numpy as np
from qiskit import ClassicalRegister, transpile
from qiskit.circuit import Delay
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Pauli, random_quantum_channel
from qiskit.transpiler import InstructionDurations, PassManager, passes
from qiskit_aer import AerSimulator, noise

#: The tick in which durations are given to Qiskit's scheduler.
TICK = 1e-9


def random_model(seed, basis, labels=(), waits=()):
    """Any channels at all, for all qubits or for some, and readout errors that are not even.

    `labels` has pairs of a label and its width. `waits` may hold "delay" and "relaxation".
    """
    rng, model = np.random.default_rng(seed), noise.NoiseModel(basis)

    def error(qubits):
        kind = rng.integers(3)
        if kind == 0:
            return noise.depolarizing_error(rng.uniform(0, 0.05), qubits)
        if kind == 1:
            damping = [noise.amplitude_damping_error(rng.uniform(0, 0.05)) for _ in range(qubits)]
            return functools.reduce(noise.QuantumError.tensor, damping)
        wild = random_quantum_channel(2**qubits, rank=2, seed=int(rng.integers(2**30)))
        return noise.QuantumError([(wild, 0.03), (Pauli("I" * qubits), 0.97)])

    names = [*basis, "id", "measure", *{"delay"}.intersection(waits)]
    widths = [(name, get_standard_gate_name_mapping()[name].num_qubits) for name in names]
    for name, qubits in [*widths, *labels]:
        model.add_all_qubit_quantum_error(error(qubits), name)
        model.add_quantum_error(error(qubits), name, rng.permutation(3)[:qubits].tolist(), False)
    for qubit in range(5):
        false, missed = rng.uniform(0, 0.1, 2)
        model.add_readout_error([[1 - false, false], [missed, 1 - missed]], [qubit])
    if "relaxation" in waits:
        t1s = rng.uniform(2e-6, 2e-5, 5)
        times = t1s, t1s * rng.uniform(0.3, 2, 5), rng.uniform(0, 0.2, 5)
        relax_while_waiting(model, *map(list, times))
    return model


def relax_while_waiting(model, t1s, t2s, excited=None):
    """In the way that `NoiseModel.from_backend` does."""
    model._custom_noise_passes.append(noise.RelaxationNoisePass(t1s, t2s, TICK, Delay, excited))


def _padded(circuit, basis, nanoseconds):
    circuit = transpile(circuit, basis_gates=[*basis, "id"], optimization_level=0)
    ticks = {
        (gate.name, None, nanoseconds[len(gate.qubits) - 1] * (gate.name not in ("rz", "measure")))
        for gate in circuit.data
        if gate.name not in ("barrier", "delay")
    }
    durations = InstructionDurations(list(ticks), TICK)
    steps = passes.TimeUnitConversion(durations), passes.ALAPScheduleAnalysis(durations)
    return PassManager([*steps, passes.PadDelay(durations=durations)]).run(circuit)


def _error_of(model, qubit):
    own = model._local_quantum_errors.get("measure", {}).get((qubit,))
    return own or model._default_quantum_errors.get("measure")


def _misreadings(model, qubit):
    error = model._local_readout_errors.get((qubit,), model._default_readout_error)
    return np.eye(2) if error is None else error.probabilities


def by_aer(circuit, pauli, rows, model, device=None, nanoseconds=(35, 300)):
    """The mean reading of a Pauli string, for each row of parameter values by their names.

    Without a device, gates on one qubit and on two take these `nanoseconds`.
    """
    ends = circuit.layout.final_index_layout() if circuit.layout else range(circuit.num_qubits)
    axes = {qubit: axis for qubit, axis in zip(ends, pauli[::-1], strict=True) if axis != "I"}
    measured = circuit.copy()
    for qubit, axis in axes.items():
        if axis == "Y":
            measured.sdg(qubit)
        if axis != "Z":
            measured.h(qubit)
    measured.add_register(bits := ClassicalRegister(len(axes)))
    measured.measure(list(axes), bits)
    if device:
        place = list(range(circuit.num_qubits))
        options = {"initial_layout": place, "optimization_level": 0, "scheduling_method": "alap"}
        padded = transpile(measured, device, **options)
    else:
        names = get_standard_gate_name_mapping()
        padded = _padded(measured, [n for n in model.basis_gates if n in names], nanoseconds)
    # A device's idle qubits would be simulated for their delays alone.
    used = {q for gate in padded.data if gate.name not in ("delay", "barrier") for q in gate.qubits}
    saving = padded.copy_empty_like()
    for gate in padded.data:
        if gate.name not in ("measure", "barrier") and used.issuperset(gate.qubits):
            saving.append(gate)
    for qubit in axes:
        if error := _error_of(model, qubit):
            saving.append(error.to_quantumchannel(), [qubit])
    saving.save_probabilities(list(axes))
    bound = [saving.assign_parameters(row, strict=False) for row in rows]
    results = AerSimulator(method="density_matrix", noise_model=model).run(bound, shots=1).result()
    signs = [_misreadings(model, qubit) @ [1, -1] for qubit in reversed(axes)]
    probabilities = np.array([each.data.probabilities for each in results.results])
    return probabilities @ functools.reduce(np.kron, signs)
