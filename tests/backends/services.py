"""D-Wave's and IBM's services over HTTP on loopback, for their real clients, with faults."""

import base64
import itertools
import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import numpy as np

#: A fault that closes the connection without a reply, and one that replies with half a JSON.
DROPPED, GARBLED = "dropped", "garbled"


class Refusal(Exception):
    """Its arguments are an HTTP status, `DROPPED` or `GARBLED`, and perhaps a message."""


class _Handler(BaseHTTPRequestHandler):
    def _body(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        while self.headers["Transfer-Encoding"] and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size + 2)[:-2]
        if self.headers["Transfer-Encoding"]:
            self.rfile.readline()
        return zlib.decompress(body) if self.headers["Content-Encoding"] == "deflate" else body

    def do_GET(self):
        url, body = urlsplit(self.path), self._body()
        route = [part for part in url.path.split("/") if part]
        try:
            reply = self.server.service.reply(route, dict(parse_qsl(url.query)), body)
            status, text = 200, reply if isinstance(reply, str) else json.dumps(reply)
        except Refusal as refusal:
            status, text = (*refusal.args, "no, secret-token")[:2]
        if status == DROPPED:
            return
        status, text = (200, '{"id": ') if status == GARBLED else (status, text)
        self.send_response(status)
        self.send_header("Content-Type", self.headers["Accept"])
        self.end_headers()
        self.wfile.write(text.encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Service:
    """`fault(moment)` gives None or a Refusal's status, and `fate()` how each new job ends.

    The moments are "submit" (before a job is accepted), "receipt" (after), "find", "poll", "fetch"
    and "bill". A job is queued for `waits` polls.
    """

    def __init__(self):
        self.fault, self.fate, self.waits = lambda moment: None, lambda: "done", 1
        self.jobs, self.out_of_quota = {}, False
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service, self.url = self, f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def billed(self):
        return sum(job.bill for job in self.jobs.values())

    @property
    def answered(self):
        return sorted(job.id for job in self.jobs.values() if job.fate == "done")

    def fail(self, moment, *statuses):
        """The next requests at that moment."""
        left = list(statuses)
        self.fault = lambda now: left.pop(0) if now == moment and left else None

    def end(self, *fates):
        """The next jobs."""
        self.fate = itertools.chain(fates, itertools.repeat("done")).__next__

    def stumble(self, moment):
        if status := self.fault(moment):
            raise Refusal(status)

    def accept(self, **facts):
        job = SimpleNamespace(id=f"job{len(self.jobs)}", polls=0, **{"fate": self.fate()} | facts)
        job.bill *= job.fate in ("done", "too long")
        self.jobs[job.id] = job
        self.stumble("receipt")
        return job

    def has_ended(self, job):
        job.polls += 1
        self.stumble("poll")
        return job.polls > self.waits


def _encoded(values, kind):
    return base64.b64encode(np.asarray(values, kind).tobytes()).decode()


class Leap(Service):
    """Each qubit follows its field. A problem takes `slowness` times the tariff."""

    def __init__(self, monkeypatch):
        super().__init__()
        for name in ("API", "METADATA_API", "LEAP_API"):
            monkeypatch.setenv(f"DWAVE_{name}_ENDPOINT", self.url)
        monkeypatch.setenv("DWAVE_API_TOKEN", "secret-token")
        self.slowness, self.solver = 1, None
        self.change_graph()

    def change_graph(self):
        """The qubits of the last problem stop working."""
        from dwave.cloud.testing.mocks import qpu_pegasus_solver_data

        self.solver = qpu_pegasus_solver_data(6, name="qpu", graph_id=f"g{len(self.jobs)}")
        properties = self.solver["properties"]
        broken = set([*self.jobs.values()][-1].qubits[:8] if self.jobs else [])
        properties["qubits"] = [each for each in properties["qubits"] if each not in broken]
        properties["couplers"] = [each for each in properties["couplers"] if not broken & {*each}]
        properties["problem_run_duration_range"] = [0, 1e6]
        properties["parameters"] |= {"answer_mode": "", "auto_scale": ""}

    def reply(self, route, query, body):
        match route:
            case ["solvers", "remote"]:
                return [self.solver]
            case ["solvers", "remote", "qpu"]:
                return self.solver
            case ["problems"] if body:
                return self._submit(json.loads(body))
            case ["problems"]:
                self.stumble("find")
                found = (job for job in self.jobs.values() if job.label == query["label"])
                return [self._status(job, "PENDING") for job in found]
            case ["problems", job_id] if job_id in self.jobs:
                return self._poll(self.jobs[job_id])
        raise Refusal(404)

    def _submit(self, problem):
        self.stumble("submit")
        if self.out_of_quota:
            raise Refusal(403, "User has insufficient remaining solver access time")
        if problem["solver"] != self.solver["identity"]:
            raise Refusal(400, "Solver does not exist or user does not have access")
        fields = np.frombuffer(base64.b64decode(problem["data"]["lin"]))
        used, reads = ~np.isnan(fields), problem["params"]["num_reads"]
        job = self.accept(
            label=problem["label"],
            solver=problem["solver"],
            qubits=np.array(self.solver["properties"]["qubits"])[used].tolist(),
            ups=fields[used] < 0,
            reads=reads,
            bill=self.slowness * (15.1e-3 + 0.28e-3 * reads),
        )
        return self._status(job, "PENDING")

    def _status(self, job, status):
        known = {"id": job.id, "label": job.label, "solver": job.solver, "status": status}
        return known | {"type": "ising", "submitted_on": "2026-01-01T00:00:00Z"}

    def _poll(self, job):
        if not self.has_ended(job):
            return self._status(job, "PENDING")
        if job.fate == "cancelled":
            return self._status(job, "CANCELLED")
        if job.fate != "done":
            reason = {"lost": "Solver is offline", "invalid": "Biases are out of range"}[job.fate]
            return self._status(job, "FAILED") | {"error_message": reason}
        self.stumble("fetch")
        answer = {
            "format": "qp",
            "num_variables": self.solver["properties"]["num_qubits"],
            "active_variables": _encoded(job.qubits, "<i4"),
            "solutions": _encoded(np.packbits(job.ups), "u1"),
            "energies": _encoded([0], "<f8"),
            "num_occurrences": _encoded([job.reads], "<i4"),
            "timing": {"qpu_access_time": 1e6 * job.bill},
        }
        return self._status(job, "COMPLETED") | {"answer": answer}


IBM_STATES = {
    "done": {"status": "Completed"},
    "cancelled": {"status": "Cancelled"},
    "too long": {"status": "Cancelled", "reason": "Ran too long", "reason_code": 1305},
    "invalid": {"status": "Failed", "reason": "Circuits do not match", "reason_code": 1517},
    "lost": {"status": "Failed", "reason": "Temporary Internal Error", "reason_code": 9707},
}


class Ibm(Service):
    """Only the login and the list of devices are replaced. The least busy one keeps changing.

    It runs the circuits that were posted, and answers as the program `executor`.
    A job takes `slowness` times the tariff, and its bill is pending for `bill_waits` questions.
    """

    def __init__(self, monkeypatch):
        import qiskit_ibm_runtime as runtime

        super().__init__()
        monkeypatch.setenv("QISKIT_IBM_TOKEN", "secret-token")
        # Or the client would read the source of pytest's whole stack for each request.
        monkeypatch.setenv("USAGE_DATA_OPT_OUT", "True")
        self.slowness, self.bill_waits = 1.5, 0
        self._names = itertools.cycle(["ibm_manila", "ibm_athens", "ibm_bogota"])
        monkeypatch.setattr(
            runtime.QiskitRuntimeService, "__init__", lambda service: self._log_in(service)
        )

    def _log_in(self, service):
        from qiskit_ibm_runtime import IBMBackend
        from qiskit_ibm_runtime.api.client import RuntimeClient

        from qexp.backends.transpiled.forms import fake_device

        client = RuntimeClient(
            SimpleNamespace(
                get_runtime_api_base_url=lambda: self.url,
                get_auth_handler=lambda: None,
                connection_parameters=dict,
                instance="ours",
            )
        )

        def backend(name):
            fake = fake_device(name.replace("ibm_", "fake_"))
            machine = IBMBackend(fake.configuration(), service, client, "ours")
            machine.name, machine._properties = name, fake.properties()
            return machine

        service._channel, service._active_api_client = "ibm_quantum_platform", client
        service._api_clients = {"ours": client}
        service.backend, service.least_busy = backend, lambda: backend(next(self._names))

    def reply(self, route, query, body):
        match route:
            case ["instances", "usage"]:
                return {"usage_limit_reached": self.out_of_quota}
            case ["backends", _, "status"]:
                return {"state": True, "status": "active", "length_queue": 0}
            case ["jobs"] if body:
                return self._submit(json.loads(body))
            case ["jobs"]:
                self.stumble("find")
                found = [{"id": job.id} for job in self.jobs.values() if query["tags"] in job.tags]
                return {"jobs": found, "count": len(found)}
            case ["jobs", job_id, *part] if job_id in self.jobs:
                return self._about(self.jobs[job_id], *part)
        raise Refusal(404)

    def _submit(self, payload):
        from qiskit_ibm_runtime.quantum_program.params_converters import (
            QUANTUM_PROGRAM_PARAMS_CONVERTERS,
        )

        self.stumble("submit")
        if payload["program_id"] != "executor":
            raise Refusal(404, "No such program")
        converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS[payload["params"]["schema_version"]]
        program, _ = converter.decoder(converter.model.model_validate(payload["params"]))
        rows = sum(item.size() for item in program.items)
        needed, cap = self.slowness * (2 + 0.35e-3 * program.shots * rows), payload["cost"]
        job = self.accept(
            tags=payload["tags"],
            device=payload["backend"],
            program=program,
            posted=payload["params"]["quantum_program"],
            bill=min(needed, cap),
            questions=0,
            **({"fate": "too long"} if needed > cap else {}),
        )
        return {"id": job.id, "backend": job.device}

    def _about(self, job, part=None):
        if part == "results":
            self.stumble("fetch")
            return self._results(job) if job.fate == "done" else "no results"
        if part == "metrics":
            self.stumble("bill")
            job.questions += 1
            status = "complete" if job.questions > self.bill_waits else "pending"
            return {"usage": {"status": status, "qpu_charge_time_seconds": job.bill}}
        state = IBM_STATES[job.fate] if self.has_ended(job) else {"status": "Queued"}
        return {"id": job.id, "program": {"id": "executor"}, "state": state}

    def _results(self, job):
        """The executor gives each register's bits as [..., shot, bit], with bit 0 first."""
        from ibm_quantum_schemas.common import CompressedTensorModel
        from ibm_quantum_schemas.executor.version_2_0 import QuantumProgramResultModel
        from qiskit_aer.primitives import SamplerV2

        pubs = [(item.circuit, item.circuit_arguments) for item in job.program.items]
        data = []
        wide = any(circuit.num_clbits > 24 for circuit, _ in pubs)
        options = {"backend_options": {"method": "matrix_product_state"} if wide else {}}
        for result in (
            SamplerV2(seed=0, options=options).run(pubs, shots=job.program.shots).result()
        ):
            registers = {
                name: CompressedTensorModel.from_numpy(bits.to_bool_array("little"))
                for name, bits in result.data.items()
            }
            data.append({"results": registers, "metadata": {}})
        return QuantumProgramResultModel(
            data=data,
            metadata={"chunk_timing": []},
            passthrough_data=job.posted["passthrough_data"],
            semantic_role=job.posted["semantic_role"],
        ).model_dump_json()
