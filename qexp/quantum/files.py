"""A circuit in the formats that other tools read."""

import io
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


def circuit_files(circuit: "QuantumCircuit") -> dict[str, str | bytes]:
    """Return the contents of policy.qasm and policy.qpy, by name."""
    from qiskit import qasm3, qpy

    packed = io.BytesIO()
    # The oldest format that this Qiskit writes, so that earlier releases can read it.
    qpy.dump(circuit, packed, version=qpy.QPY_COMPATIBILITY_VERSION)
    return {"policy.qasm": qasm3.dumps(circuit), "policy.qpy": packed.getvalue()}
