"""IBM's and D-Wave's services as their clients show them, with faults on request."""

import itertools
import warnings
from types import SimpleNamespace

import dimod
from dwave.cloud import exceptions as cloud
from dwave.cloud.api import exceptions as api
from qiskit_ibm_runtime import SamplerV2
from qiskit_ibm_runtime import exceptions as ibm
from qiskit_ibm_runtime.api.exceptions import RequestsApiError

from qexp.backends.dwave_mock import MockSolver
from qexp.backends.forms import fake_device
from qexp.backends.ibm_local import LocalDevice
from qexp.backends.noise import EvenNoise


class Killed(BaseException):
    """Stands for SIGKILL: nothing of qexp's catches it."""


def no_quota():
    warnings.warn("This instance has met its usage limit. Workloads will not run", stacklevel=1)
    raise AssertionError("the job was queued, and would wait for next month")


class Service:
    """`fault(moment)` gives the kind of fault at "submit", "receipt" or "collect", or None."""

    errors: dict

    def __init__(self, fault):
        self.fault, self.jobs, self.lost, self.bills, self.answered = fault, {}, set(), [], set()

    def stumble(self, moment, job_id=None):
        kind = "lost" if job_id in self.lost else self.fault(moment)
        if kind == "kill":
            raise Killed
        if kind == "lost":
            self.lost.add(job_id)
        if kind:
            raise next(self.errors[kind])()

    def accept(self, answer, bill):
        job_id = str(len(self.jobs))
        self.jobs[job_id] = answer
        self.bills.append(bill)
        self.stumble("receipt")
        return job_id

    def hand_over(self, job_id):
        self.stumble("collect", job_id)
        self.answered.add(job_id)
        return self.jobs[job_id]


class Ibm(Service):
    """Its least busy device changes from call to call, and it bills more than the tariff."""

    def __init__(self, monkeypatch, fault=lambda moment: None):
        super().__init__(fault)
        self.devices, self.caps = [], []
        lost = ibm.RuntimeJobNotFound, ibm.RuntimeInvalidStateError, ibm.RuntimeJobFailureError
        self.errors = {
            "lost": itertools.cycle([*lost, ibm.RuntimeJobMaxTimeoutError]),
            "passing": itertools.cycle([lambda: RequestsApiError("busy", 503), ConnectionError]),
            "token": itertools.cycle([lambda: RequestsApiError("bad secret-token", 401)]),
            "quota": itertools.repeat(no_quota),
        }
        names = itertools.cycle(["ibm_manila", "ibm_athens", "ibm_bogota"])
        self.least_busy = lambda: self.backend(next(names))
        monkeypatch.setattr("qiskit_ibm_runtime.QiskitRuntimeService", lambda: self)
        monkeypatch.setattr("qiskit_ibm_runtime.SamplerV2", self.sampler)

    def backend(self, name):
        machine = fake_device(name.replace("ibm_", "fake_"))
        machine.name, machine.service = name, self
        return machine

    def job(self, job_id):
        return SimpleNamespace(
            job_id=lambda: job_id,
            result=lambda: self.hand_over(job_id),
            usage=lambda: self.bills[int(job_id)],
        )

    def sampler(self, machine, options):
        def run(pubs, shots):
            self.stumble("submit")
            assert shots <= machine.configuration().max_shots
            local = LocalDevice().prepare(EvenNoise(0, 0.01, 0.02), seed=len(self.jobs))
            answer = SamplerV2(local).run(pubs, shots=shots).result()
            self.devices.append(machine.name)
            self.caps.append(options["max_execution_time"])
            bill = min(self.caps[-1], 3 + 5e-4 * shots * len(pubs))
            return self.job(self.accept(answer, bill))

        return SimpleNamespace(run=run)


class DWave(Service):
    def __init__(self, monkeypatch, fault=lambda moment: None):
        super().__init__(fault)
        lost = cloud.CanceledFutureError, cloud.SolverOfflineError, cloud.SolverError
        spent = "Problem not accepted because user has insufficient remaining solver access time"
        self.errors = {
            "lost": itertools.cycle([*lost, cloud.SolverFailureError, cloud.ProblemNotFoundError]),
            "passing": itertools.cycle([api.RequestTimeout, api.InternalServerError]),
            "token": itertools.cycle([cloud.SolverAuthenticationError]),
            "quota": itertools.cycle([lambda: cloud.SolverFailureError(spent)]),
        }
        original = MockSolver.sample

        def sample(solver, bqm, **options):
            self.stumble("submit")
            answer = original(solver, bqm, **options)
            bill = answer.info["timing"]["qpu_access_time"] / 1e6
            job_id = self.accept(answer, bill)
            future = SimpleNamespace(wait_id=lambda timeout=None: job_id, done=lambda: False)
            return dimod.SampleSet.from_future(future, lambda _: self.hand_over(job_id))

        def retrieve_answer(job_id):
            return SimpleNamespace(sampleset=self.hand_over(job_id))

        monkeypatch.setattr(MockSolver, "sample", sample)
        client = SimpleNamespace(retrieve_answer=retrieve_answer)
        monkeypatch.setattr(MockSolver, "client", client, raising=False)
