"""IBM's devices through Qiskit Runtime's sampler, or its local mode for a fake device."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from qexp.backends.paid import JobFailed, Paid
from qexp.backends.sampled import SampledGates, fake_device
from qexp.core.arrays import Array
from qexp.core.errors import InputError, import_extra

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

# Our own cap on circuits times shots, which keeps a job well inside the service's time limit.
SHOTS_PER_JOB = 2_000_000


@dataclass(kw_only=True, eq=False)
class Ibm(Paid, SampledGates):
    """An IBM device through Qiskit Runtime, whose jobs cost money."""

    device: str | None

    token_variable: ClassVar[str] = "QISKIT_IBM_TOKEN"
    max_qubits: ClassVar[int] = 1024

    @cached_property
    def _runtime(self) -> Any:
        return import_extra("qiskit_ibm_runtime", "ibm")

    @property
    def _local(self) -> bool:
        return (self.device or "").startswith("fake_")

    @cached_property
    def machine(self) -> Any:
        if self._local:
            return fake_device(str(self.device))
        runtime = self._runtime
        try:
            service = runtime.QiskitRuntimeService()
            machine = service.backend(self.device) if self.device else service.least_busy()
        except runtime.accounts.AccountNotFoundError:
            raise InputError(
                "No IBM Quantum account was found. Save one with qiskit_ibm_runtime."
                "QiskitRuntimeService.save_account(token=..., instance=...), or try "
                "backend.device=fake_guadalupe, which runs here."
            ) from None
        except Exception as error:
            raise InputError(
                f"Cannot open the IBM device ({self.explained(error)}). "
                "Check backend.device and the saved account."
            ) from None
        # On record, so that a resumed run returns to the same device.
        self.device = machine.name
        return machine

    def is_passing(self, error: Exception) -> bool:
        from qiskit_ibm_runtime.api.exceptions import RequestsApiError

        # The client wraps the request's error, and keeps it as the context.
        for cause in (error, error.__context__):
            if isinstance(cause, RequestsApiError):
                return bool(cause.status_code in (-1, 408, 429) or cause.status_code >= 500)
        return isinstance(error, ConnectionError | TimeoutError)

    def counts(self, circuit: "QuantumCircuit", values: Array) -> Array:
        rows = max(1, SHOTS_PER_JOB // self.shots)
        jobs = [self._job(circuit, values[i : i + rows]) for i in range(0, len(values), rows)]
        return np.concatenate(jobs)

    def _job(self, circuit: "QuantumCircuit", values: Array) -> Array:
        runtime, sent = self._runtime, {}

        def submit(seed: int) -> str:
            options = {"simulator": {"seed_simulator": seed}} if self._local else None
            sampler = runtime.SamplerV2(self.machine, options=options)
            pubs = [(circuit, values)] if circuit.num_parameters else [(circuit,)] * len(values)
            job = sampler.run(pubs, shots=self.shots)
            sent[job.job_id()] = job
            return str(job.job_id())

        def collect(job_id: str) -> Array:
            if self._local and job_id not in sent:
                raise JobFailed("A local job was lost with its process. Resume to run it again.")
            errors = runtime.exceptions
            try:
                result = (sent.get(job_id) or self.machine.service.job(job_id)).result()
            except (
                errors.RuntimeJobFailureError,
                errors.RuntimeJobMaxTimeoutError,
                errors.RuntimeInvalidStateError,
            ) as error:
                raise JobFailed(f"IBM job {job_id} failed: {self.explained(error)}") from None
            bits = [pub.data.reading.to_bool_array("little") for pub in result]
            readings = np.reshape(bits, (len(values), self.shots, -1)) @ (
                1 << np.arange(circuit.num_clbits)
            )
            return np.array([np.bincount(row, minlength=2**circuit.num_clbits) for row in readings])

        request = f"{self.device} {self.shots} {dict(circuit.count_ops())} {values.tolist()}"
        return self.once(request.encode(), submit, collect)
