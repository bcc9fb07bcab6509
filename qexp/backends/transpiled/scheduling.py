"""When each gate of a transpiled circuit runs, and so how long each qubit waits."""

import math
from collections import defaultdict
from typing import TYPE_CHECKING, Any, NamedTuple

from qexp.circuits.from_qiskit import active_qubits, qubit_indices
from qexp.core.errors import InputError

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: Devices do these in software, at once and without error.
VIRTUAL = ("rz", "p", "u1", "measure", "barrier")
#: A shorter wait is a rounding error.
_SHORTEST_WAIT = 1e-13


class Durations(NamedTuple):
    """The seconds that gates take: those of a device's Qiskit `target`, or else these two."""

    one_qubit: float = 0.0
    two_qubit: float = 0.0
    target: Any = None
    #: The seconds of the unit "dt", if a device tells them.
    dt: float | None = None

    @classmethod
    def of_device(cls, target: Any) -> "Durations":
        """Take the durations from a Qiskit Target."""
        return cls(target=target, dt=target.dt)

    def of(self, gate: Any, qubits: tuple[int, ...]) -> float:
        """Return the seconds that an instruction takes on these qubits."""
        if gate.name == "delay":
            return self._of_delay(gate.operation)
        if self.target:
            properties = self.target.get(gate.name, {}).get(qubits)
            return float(getattr(properties, "duration", None) or 0)
        if gate.name in VIRTUAL:
            return 0.0
        return self.one_qubit if len(qubits) == 1 else self.two_qubit

    def _of_delay(self, delay: Any) -> float:
        from qiskit.utils import apply_prefix

        if delay.unit != "dt":
            return float(apply_prefix(delay.duration, delay.unit))
        if not self.dt:
            raise InputError(
                f"The circuit has a delay of {delay.duration} dt, and only a device says how long "
                "that is. Give a backend.device, or a unit as in delay(100, qubit, 'us')."
            )
        return float(delay.duration * self.dt)


def align_delays(circuit: "QuantumCircuit", target: Any) -> None:
    """Lengthen each delay by the few nanoseconds to the next time that the device can keep."""
    from qiskit.circuit import Delay

    durations = Durations.of_device(target)
    step = math.lcm(target.pulse_alignment, target.acquire_alignment)
    for place, gate in enumerate(circuit.data):
        if gate.name == "delay":
            ticks = round(durations.of(gate, ()) / target.dt)
            circuit.data[place] = gate.replace(operation=Delay(ticks + -ticks % step))


def scheduled(circuit: "QuantumCircuit", durations: Durations) -> list[Any]:
    """Return the circuit's instructions, with a delay in seconds for each wait before one.

    Each gate runs as late as it can. As in Qiskit's "alap", a delay of the circuit is part of the
    wait around it.
    """
    from qiskit.circuit import CircuitInstruction, Delay

    used = {circuit.qubits[index] for index in active_qubits(circuit)}
    # Time is counted back from the end: to a qubit's next instruction, and to its next gate.
    taken, busy = defaultdict[Any, float](float), dict[Any, float]()
    backwards = []

    def add_delay(qubit: Any, seconds: float) -> None:
        if qubit in used and seconds > _SHORTEST_WAIT:
            backwards.append(CircuitInstruction(Delay(round(seconds, 15), "s"), (qubit,)))

    for gate in reversed(circuit.data):
        end = max(taken[qubit] for qubit in gate.qubits)
        start = end + durations.of(gate, qubit_indices(circuit, gate))
        taken.update(dict.fromkeys(gate.qubits, start))
        if gate.name == "delay":
            continue
        for qubit in gate.qubits:
            add_delay(qubit, end - busy.get(qubit, end))
            busy[qubit] = start
        backwards.append(gate)
    whole = max(taken.values(), default=0)
    for qubit, start in busy.items():
        add_delay(qubit, whole - start)
    return backwards[::-1]
