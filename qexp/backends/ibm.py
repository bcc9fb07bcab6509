"""IBM's devices through Qiskit Runtime's sampler, or its local mode for a fake device."""

import re
import warnings
from functools import cached_property
from typing import Any

import numpy as np

from qexp.backends.devices.jobs import Answer, Fault, Job, LocalJobLost, NoAnswer, fault_of_status
from qexp.backends.devices.paid import Paid
from qexp.backends.devices.tariffs import IBM_TARIFF
from qexp.backends.requests import tally
from qexp.backends.simulators.noise import Noise
from qexp.backends.transpiled.forms import Pub, fake_device
from qexp.backends.transpiled.sampled import IbmSizedJobs
from qexp.core.arrays import Array
from qexp.core.component import configurable
from qexp.core.errors import InputError, import_extra

#: Matches the client's warning that the quota is spent, after which a job would wait for a month.
_NO_QUOTA = r".*(usage limit|no more time available)"
#: Matches the error of a job that failed by the service's fault, and so may be sent again.
_NOT_ITS_FAULT = r"(?i)temporary|internal (server )?error"


@configurable
class Ibm(Paid, IbmSizedJobs):
    """An IBM device through Qiskit Runtime, whose jobs cost money."""

    device: str | None

    #: The variable whose value is kept out of error messages.
    token_variable = "QISKIT_IBM_TOKEN"

    def __post_init__(self) -> None:
        super().__post_init__()
        #: A fake device is simulated locally, for free.
        self.is_local = (self.device or "").startswith("fake_")
        self.bills_later = not self.is_local

    @cached_property
    def runtime(self) -> Any:
        """The module qiskit_ibm_runtime, which is an optional extra."""
        return import_extra("qiskit_ibm_runtime", "ibm")

    @cached_property
    def qiskit_backend(self) -> Any:
        """The Qiskit backend. Without a name, it is the ledger's device or else the least busy."""
        if self.is_local:
            return fake_device(str(self.device))
        runtime, name = self.runtime, self.device or self.ledger.device
        try:
            service = runtime.QiskitRuntimeService()
            qiskit_backend = service.backend(name) if name else service.least_busy()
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
        self.device = qiskit_backend.name
        from requests.adapters import HTTPAdapter

        # The client must not post a job again after a gateway's error. The first may have
        # arrived, and would be billed too.
        session = qiskit_backend._api_client._session
        session.mount(f"{session.base_url}/jobs", HTTPAdapter(max_retries=0))
        return qiskit_backend

    @cached_property
    def noise(self) -> Noise:
        """The noise of a fake device."""
        return Noise.of_device(self.qiskit_backend)

    def fault(self, error: Exception) -> Fault:
        from qiskit_ibm_runtime.api.exceptions import RequestsApiError

        if isinstance(error, Warning) and re.match(_NO_QUOTA, str(error)):
            return Fault.QUOTA
        if isinstance(error, self.runtime.exceptions.IBMNotAuthorizedError):
            return Fault.TOKEN
        # The client wraps the request's error, and keeps it as the context.
        for cause in (error, error.__context__):
            if isinstance(cause, RequestsApiError):
                return fault_of_status(cause.status_code)
        return Fault.TRANSIENT if isinstance(error, OSError) else Fault.OTHER

    def bill(self, job_id: str) -> float | None:
        """Return the device seconds that a job was billed, or None while that is pending."""
        job = self.qiskit_backend.service.job(job_id)
        if not job.in_final_state():
            return None
        # The usage is 0 both for a job that never ran and for a bill that is pending.
        final = job.metrics().get("usage", {}).get("status", "pending") != "pending"
        seconds = job.usage()
        return float(seconds) if seconds or (final and seconds == 0) else None

    def was_sent(self, pubs: list[Pub], shots: int) -> bool:
        # Only the job's ledger key is used, and a local job has the same one as the service's.
        return self.has_on_record(_LocalJob(self, pubs, shots))

    def job(self, pubs: list[Pub], shots: int) -> list[Array]:
        """Return each pub's counts, from the ledger if it has them, and else from a new job."""
        job = (_LocalJob if self.is_local else _ServiceJob)(self, pubs, shots)
        return [np.array(counts) for counts in self.once(job, self.qiskit_backend.name)]


class _SamplerJob(Job):
    """Some pubs as one job of Qiskit Runtime's sampler."""

    # The service stops a job at twice the time that the tariff expects.
    slack, can_be_capped = 2.0, True
    _handle: Any = None

    def __init__(self, backend: Ibm, pubs: list[Pub], shots: int) -> None:
        self._backend, self._pubs, self._shots = backend, pubs, shots
        self.seconds = IBM_TARIFF.seconds(shots * sum(len(pub.values) for pub in pubs))
        # A pub's form is its variant for error mitigation. Angles are rounded, and -0.0 becomes
        # 0.0, since another computer's arithmetic may differ in the last digits.
        parts = [(p.logical.digest, int(p.form), (p.values.round(6) + 0.0).tolist()) for p in pubs]
        self.ledger_key = repr((shots, parts)).encode()

    def _run(self, device: Any, **options: Any) -> Any:
        pubs: list[tuple[Any, ...]] = []
        for circuit, values in map(self._backend.runnable, self._pubs):
            pubs += [(circuit, values)] if circuit.num_parameters else [(circuit,)] * len(values)
        with warnings.catch_warnings():
            warnings.filterwarnings("error", _NO_QUOTA)
            return self._backend.runtime.SamplerV2(device, options).run(pubs, shots=self._shots)

    def _counts(self, results: Any) -> list[Any]:
        """Return how often each reading came up, for each pub and row."""
        # The circuits' classical register is named "reading".
        arrays = (result.data.reading.to_bool_array("little") for result in results)
        rows = (row for bits in arrays for row in bits.reshape(-1, *bits.shape[-2:]))
        return [
            [tally(next(rows), pub.logical.groups).tolist() for _ in pub.values]
            for pub in self._pubs
        ]


class _LocalJob(_SamplerJob):
    """A job in local mode, which lives only as long as this process."""

    def submit(self, seed: int) -> str:
        from qexp.backends.devices.ibm_local import LocalDevice

        local = LocalDevice.from_backend(self._backend.qiskit_backend, noise_model=None)
        self._handle = self._run(local.prepare(self._backend.noise, seed))
        return str(self._handle.job_id())

    def collect(self) -> Answer:
        if self._handle is None:
            raise LocalJobLost
        return Answer(self._counts(self._handle.result()), self.seconds)


class _ServiceJob(_SamplerJob):
    """A job on IBM's service."""

    def submit(self, seed: int) -> str:
        self._handle = None
        cap, tags = int(self.entry.reserved or 0), {"job_tags": [self.entry.label]}
        job = self._run(self._backend.qiskit_backend, max_execution_time=cap, environment=tags)
        return str(job.job_id())

    def find(self) -> str | None:
        found = self._backend.qiskit_backend.service.jobs(limit=1, job_tags=[self.entry.label])
        return str(found[0].job_id()) if found else None

    def collect(self) -> Answer | None:
        errors = self._backend.runtime.exceptions
        # After a fault the handle may be half updated, so the job is then looked up again.
        handle, self._handle = self._handle, None
        handle = handle or self._backend.qiskit_backend.service.job(self.entry.id)
        if not handle.in_final_state():
            self._handle = handle
            return None
        try:
            return Answer(self._counts(handle.result()), billed=None)
        except errors.RuntimeInvalidStateError as error:
            raise NoAnswer(Fault.CANCELLED, error.message) from None
        except errors.RuntimeJobMaxTimeoutError as error:
            raise NoAnswer(Fault.LOST, error.message) from None
        except errors.RuntimeJobFailureError as error:
            fault = Fault.LOST if re.search(_NOT_ITS_FAULT, error.message) else Fault.INVALID
            raise NoAnswer(fault, error.message) from None
