"""A user's circuit, from their function or file."""

import io
import re
from pathlib import Path
from typing import TYPE_CHECKING

from qexp.circuits.circuit import Circuit
from qexp.circuits.from_qiskit import INPUT_NAME, from_qiskit
from qexp.core.arrays import Data
from qexp.core.errors import InputError, describe
from qexp.core.files import read_typed_text
from qexp.core.given import given, name_and_digest
from qexp.core.importing import function_named

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

MAX_QPY_BYTES = 20_000_000
#: OpenQASM has no vectors of parameters, so people number them in other ways.
_INPUT_NAME_IN_QASM = rf"{INPUT_NAME}|x_?\d+"


def load_circuit(source: str, inputs: int, kwargs: Data) -> Circuit:
    """`source` is `module:function`, the path of a .qpy or .qasm file, or a given one."""
    path = Path(source).expanduser()
    kind = path.suffix.lower()
    try:
        if kind in (".qpy", ".qasm") and kwargs:
            raise InputError("it is a file, which takes no policy.circuit_kwargs. Leave them out.")
        if kind == ".qasm":
            return from_qiskit(_from_qasm(read_typed_text(path)), _INPUT_NAME_IN_QASM)
        return from_qiskit(_from_qpy(path) if kind == ".qpy" else _built(source, inputs, kwargs))
    except InputError as error:
        raise InputError(f"policy.circuit={source} cannot be used: {error}") from error.__cause__


def _from_qasm(text: str) -> "QuantumCircuit":
    from qexp.circuits.qasm import from_qasm

    if not text.strip():
        raise InputError("it is empty. Save a circuit in it with qiskit.qasm3.dump.")
    if re.search(r"^\s*OPENQASM\s+2", text, re.MULTILINE):
        raise InputError("OpenQASM 2 has no parameters. Save it with qiskit.qasm3.dump.")
    return from_qasm(text)


def _from_qpy(path: Path) -> "QuantumCircuit":
    from qiskit import qpy

    try:
        if path.stat().st_size > MAX_QPY_BYTES:
            raise InputError("it is over the limit of 20 MB. Check that it is the right file.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path.") from error
    try:
        circuits = qpy.load(io.BytesIO(content))
    except Exception as error:
        raise InputError(
            f"Qiskit cannot read it ({describe(error)}). Save it again with qiskit.qpy.dump."
        ) from error
    if len(circuits) != 1:
        raise InputError(f"it holds {len(circuits)} circuits. Save just one.")
    return circuits[0]


def _built(source: str, inputs: int, kwargs: Data) -> "QuantumCircuit":
    from qiskit import QuantumCircuit

    if name_and_digest(source):
        function = given("circuit", source)[1]
    else:
        function = function_named(source, "module:function, or the path of a .qpy or .qasm file")
    if isinstance(function, QuantumCircuit):
        if kwargs:
            raise InputError("it is finished, and takes no policy.circuit_kwargs. Leave them out.")
        return function
    try:
        circuit = function(inputs, **kwargs)
    except Exception as error:
        arguments = ", ".join([str(inputs), *(f"{k}={value!r}" for k, value in kwargs.items())])
        raise InputError(
            f"{source.rpartition(':')[2]}({arguments}) raised {describe(error)}. Mend the "
            "function, or policy.circuit_kwargs."
        ) from error
    if not isinstance(circuit, QuantumCircuit):
        raise InputError(f"it gave {type(circuit).__name__}. Let it return a QuantumCircuit.")
    return circuit
<<<<<<< ours


@dataclass(kw_only=True, eq=False)
class Definition(Settings):
    """A circuit as a run stores it, so that opening the run needs nobody's code."""

    #: The call or the file that gave it. Under other settings it is made anew.
    made_by: str
    qubits: Annotated[int, Field(ge=1, le=MAX_QUBITS)]
    inputs: Whole
    input_names: list[tuple[str, Whole]]
    weights: list[str]
    #: Each as in "cry 0 1; 2.0 * w3 * x0": its name and qubits, and then its angles.
    gates: Annotated[list[str], Field(max_length=MAX_GATES)]

    @classmethod
    def of(cls, circuit: Circuit, made_by: str) -> Self:
        lines = [
            "; ".join([" ".join([name, *map(str, qubits)]), *map(to_text, angles)])
            for name, qubits, angles, *_ in circuit.gates
        ]
        return cls(
            made_by=made_by,
            qubits=circuit.qubits,
            inputs=circuit.inputs,
            input_names=list(circuit.input_names),
            weights=list(circuit.weights),
            gates=lines,
        )

    def circuit(self) -> Circuit:
        gates, names = tuple(map(self._gate, self.gates)), tuple(self.input_names)
        return Circuit(self.qubits, self.inputs, tuple(self.weights), gates, (), names)

    def _gate(self, line: str) -> Gate:
        """The kernels check no bounds, so each index is checked here."""
        head, *angles = line.split("; ")
        name, *qubits = head.split(" ")
        try:
            gate = Gate(name, tuple(map(int, qubits)), tuple(map(from_text, angles)))
            general, counts = (
                standard_gates()[name],
                {WEIGHT: len(self.weights), INPUT: self.inputs},
            )
        except (ValueError, KeyError):
            pass
        else:
            wires = set(gate.qubits).intersection(range(self.qubits))
            symbols = (symbol for angle in gate.angles for symbol in symbols_in(angle))
            if (
                len(wires) == len(qubits) == general.num_qubits
                and len(angles) == len(general.params)
                and all(index < counts[kind] for kind, index in symbols)
            ):
                return gate
        raise InputError(
            f"policy.definition has {line!r:.80}, which is no gate of this circuit. Restore it, or "
            "delete policy.definition to have policy.circuit read again."
        )
=======
>>>>>>> theirs
