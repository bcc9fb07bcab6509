"""IBM's devices through Qiskit Runtime's sampler, or its local mode for a fake device."""

import contextlib
import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from qexp.backends.forms import Pub, fake_device
from qexp.backends.noise import DeviceNoise
from qexp.backends.paid import Fault, Job, LocalJobLost, Paid
from qexp.backends.sampled import SampledGates
from qexp.backends.tariffs import IBM, IBM_BLOCK
from qexp.core.arrays import Array, Data
from qexp.core.errors import InputError, import_extra

#: With these words the client only warns, and the job would then wait for next month's time.
_NO_QUOTA = r".*(usage limit|no more time available)"


@dataclass(kw_only=True, eq=False)
class Ibm(Paid, SampledGates):
    """An IBM device through Qiskit Runtime, whose jobs cost money."""

    device: str | None

    token_variable: ClassVar[str] = "QISKIT_IBM_TOKEN"
    max_qubits: ClassVar[int] = 1024
    largest_block: ClassVar[int] = IBM_BLOCK
    plans_ahead: ClassVar[bool] = True

    @cached_property
    def runtime(self) -> Any:
        return import_extra("qiskit_ibm_runtime", "ibm")

    @property
    def is_local(self) -> bool:
        return (self.device or "").startswith("fake_")

    @cached_property
    def machine(self) -> Any:
        if self.is_local:
            return fake_device(str(self.device))
        runtime, name = self.runtime, self.device or self.ledger.device
        try:
            service = runtime.QiskitRuntimeService()
            machine = service.backend(name) if name else service.least_busy()
        except runtime.accounts.AccountNotFoundError:
            raise InputError(
                "No IBM Quantum account was found. Save one with qiskit_ibm_runtime."
                "QiskitRuntimeService.save_account(token=..., instance=...), or try "
                "backend.device=fake_guadalupe, which runs here."
            ) from None
        except Exception as error:
            raise InputError(
                f"Cannot open the IBM device ({self.explained(error)}). "
                "Check backend.device and the saved account's token."
            ) from None
        # On record, so that a resumed run returns to the same device.
        self.device = machine.name
        return machine

    @cached_property
    def _noise(self) -> DeviceNoise:
        return DeviceNoise(self.machine)

    def sampler(self, seed: int, cap: int) -> Any:
        mode = self.machine
        if self.is_local:
            from qexp.backends.ibm_local import LocalDevice

            mode = LocalDevice.from_backend(mode, noise_model=None).prepare(self._noise, seed)
        return self.runtime.SamplerV2(mode, options={"max_execution_time": cap})

    def fault(self, error: Exception) -> Fault:
        from qiskit_ibm_runtime.api.exceptions import RequestsApiError

        errors = self.runtime.exceptions
        lost = (
            *(errors.RuntimeJobNotFound, errors.RuntimeInvalidStateError),
            *(errors.RuntimeJobFailureError, errors.RuntimeJobMaxTimeoutError),
        )
        # The client wraps the request's error, and keeps it as the context.
        causes = (each for each in (error, error.__context__) if isinstance(each, RequestsApiError))
        status = next((cause.status_code for cause in causes), 0)
        if re.match(_NO_QUOTA, str(error)):
            return Fault.QUOTA
        if status in (401, 403) or isinstance(error, errors.IBMNotAuthorizedError):
            return Fault.TOKEN
        if isinstance(error, lost) or status == 404:
            return Fault.LOST
        passing = ConnectionError, TimeoutError, errors.RuntimeJobTimeoutError
        if status in (-1, 408, 429) or status >= 500 or isinstance(error, passing):
            return Fault.PASSING
        return Fault.OTHER

    def job(self, pubs: list[Pub], shots: int) -> list[Array]:
        answer = self.once(_SamplerJob(self, pubs, shots), self.machine.name)
        return [np.array(counts) for counts in answer]


class _SamplerJob(Job):
    slack, can_be_capped = 2.0, True

    def __init__(self, backend: Ibm, pubs: list[Pub], shots: int) -> None:
        self._backend, self._pubs, self._shots = backend, pubs, shots
        self._sent: dict[str, Any] = {}
        self.seconds = IBM.seconds(shots * sum(len(pub.values) for pub in pubs))
        # Rounded, since another machine's arithmetic may differ in the last digits.
        parts = [(p.logical.digest, int(p.form), (p.values.round(6) + 0.0).tolist()) for p in pubs]
        self.request = repr((shots, parts)).encode()

    def submit(self, seed: int, cap: float) -> Data:
        pubs: list[tuple[Any, ...]] = []
        for circuit, values in map(self._backend.runnable, self._pubs):
            pubs += [(circuit, values)] if circuit.num_parameters else [(circuit,)] * len(values)
        with warnings.catch_warnings():
            warnings.filterwarnings("error", _NO_QUOTA)
            job = self._backend.sampler(seed, int(cap)).run(pubs, shots=self._shots)
        self._sent[str(job.job_id())] = job
        return {"id": str(job.job_id())}

    def collect(self, receipt: Data) -> tuple[Any, float | None]:
        if self._backend.is_local and receipt["id"] not in self._sent:
            raise LocalJobLost
        job = self._sent.get(receipt["id"]) or self._backend.machine.service.job(receipt["id"])
        rows = []
        for result in job.result():
            bits = result.data.reading.to_bool_array("little")
            readings = (bits @ (1 << np.arange(bits.shape[-1]))).reshape(-1, self._shots)
            rows += [np.bincount(row, minlength=2 ** bits.shape[-1]).tolist() for row in readings]
        each, billed = iter(rows), None
        # The answer is paid for, and must not be lost over its bill.
        with contextlib.suppress(Exception):
            billed = float(job.usage())
        return [[next(each) for _ in pub.values] for pub in self._pubs], billed
