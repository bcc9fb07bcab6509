"""An Ising model as a job: on D-Wave's service, or on Ocean's mock."""

import json
import re
from typing import Any

from qexp.backends.annealers.base import reads_of
from qexp.backends.annealers.dwave_solver import DWaveSolver
from qexp.backends.devices.jobs import Answer, Fault, Job, LocalJobLost, NoAnswer, fault_of_status
from qexp.core.arrays import Data
from qexp.quantum.ising import Ising

_NO_QUOTA = r"(?i)quota|insufficient remaining"
#: With these words a problem fails by the service's fault, and not by its own.
_NOT_ITS_FAULT = r"(?i)offline|internal (server )?error"


def fault_of_request(error: Exception) -> Fault:
    """Classify an error of D-Wave's client."""
    if status := getattr(error, "error_code", None):
        fault = fault_of_status(status)
        return Fault.QUOTA if status < 500 and re.search(_NO_QUOTA, str(error)) else fault
    # A connection's errors are OSErrors, and a garbled reply fails in its JSON.
    return Fault.TRANSIENT if isinstance(error, OSError | json.JSONDecodeError) else Fault.OTHER


class _Problem(Job):
    """One Ising model with the backend's number of reads."""

    # D-Wave cannot stop a problem at a cap, so a little more than is expected must be left.
    slack = 1.1

    def __init__(self, backend: DWaveSolver, model: Ising, scale: float | None) -> None:
        self._backend, self._model, self._scale, self.bqm = backend, model, scale, model.to_bqm()
        self.seconds = backend.seconds(backend.reads)
        numbers = model.fields.tobytes() + model.couplings.tobytes()
        self.ledger_key = f"{backend.solver} {backend.reads}".encode() + numbers
        self._options = {
            "num_reads": backend.reads,
            "answer_mode": "histogram",
            "auto_scale": False,
        }

    def annotate(self) -> None:
        self.entry.chains = self._backend.chains_of(self._model)

    def _answer(self, samples: Any, timing: Data) -> Answer:
        """Turn samples of qubits into reads of the model's spins, with the time that is billed."""
        from dwave.embedding import unembed_sampleset

        chains = dict(enumerate(self.entry.chains or self._backend.chains_of(self._model)))
        reads = reads_of(unembed_sampleset(samples, chains, self.bqm))
        return Answer(reads.tolist(), timing.get("qpu_access_time", 0) / 1e6 or self.seconds)


class MockProblem(_Problem):
    """A problem that Ocean's mock answers at once, in this process."""

    _samples: Any = None

    def submit(self, seed: int) -> str:
        sampler = self._backend.sampler
        sampler.substitute_kwargs["seed"] = seed
        self._samples = sampler.sample(
            self._backend.embedded(self._model, self._scale), **self._options
        )
        return str(self._samples.info["problem_id"])

    def collect(self) -> Answer:
        if self._samples is None:
            raise LocalJobLost
        return self._answer(self._samples, self._samples.info["timing"])


class CloudProblem(_Problem):
    """A problem on D-Wave's service.

    It uses the client's low-level API, since Ocean's futures raise the same error for a failed
    request as for a failed problem.
    """

    def submit(self, seed: int) -> str:
        from dwave.cloud.api import exceptions, models
        from dwave.cloud.coders import encode_problem_as_qp

        solver, bqm = self._backend.sampler.solver, self._backend.embedded(self._model, self._scale)
        data = encode_problem_as_qp(
            solver, dict(bqm.linear), dict(bqm.quadratic), undirected_biases=True
        )
        problem = models.ProblemJob(
            data=data,
            params=self._options,
            solver=solver.identity,
            type="ising",
            label=self.entry.label,
        )
        try:
            reply = self._backend.problems.submit_problem(problem)
        except exceptions.RequestError as error:
            refused = fault_of_request(error) in (Fault.INVALID, Fault.MISSING)
            if refused and self._backend.current_graph() != str(solver.identity):
                raise NoAnswer(Fault.LOST, "its working graph has changed") from None
            raise
        if isinstance(reply, models.ProblemSubmitError):
            raise self._failure(reply.error_msg, str(solver.identity))
        return str(reply.id)

    def find(self) -> str | None:
        found = self._backend.problems.list_problems(label=self.entry.label)
        return next((str(each.id) for each in found if each.label == self.entry.label), None)

    def collect(self) -> Answer | None:
        import dimod
        from dwave.cloud.coders import decode_qp_numpy

        problem = self._backend.problems.get_problem(self.entry.id)
        if problem.status == "CANCELLED":
            raise NoAnswer(Fault.CANCELLED, f"problem {problem.id} has the status CANCELLED")
        if problem.status == "FAILED":
            reason = getattr(problem, "error_message", None) or "it gave no reason"
            raise self._failure(reason, str(problem.solver))
        if problem.status != "COMPLETED":
            return None
        answer = problem.answer or self._backend.problems.get_problem_answer(problem.id)
        found = decode_qp_numpy({"type": "ising", "answer": answer.model_dump()})
        qubits = found["active_variables"].tolist()
        samples = dimod.SampleSet.from_samples(
            (found["solutions"][:, qubits], qubits),
            dimod.SPIN,
            found["energies"],
            num_occurrences=found["num_occurrences"],
        )
        return self._answer(samples, found["timing"])

    def _failure(self, reason: str, graph: str) -> NoAnswer:
        """Classify the failure of a problem that was placed on the working graph `graph`."""
        if re.search(_NO_QUOTA, reason):
            return NoAnswer(Fault.QUOTA, reason)
        if re.search(_NOT_ITS_FAULT, reason) or self._backend.current_graph() != graph:
            return NoAnswer(Fault.LOST, reason)
        return NoAnswer(Fault.INVALID, reason)
