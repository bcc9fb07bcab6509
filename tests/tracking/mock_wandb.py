"""Reading back what the real wandb client wrote offline, or sent to a server on loopback."""

import gzip
import json
import os
import struct
import subprocess
import sys
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7


def offline_records(folder):
    """The records of a .wandb file, which is a LevelDB log after a short header."""
    (path,) = folder.glob("wandb/offline-run-*/*.wandb")
    data, place, pending, records = path.read_bytes(), HEADER, b"", []
    while place + HEADER <= len(data):
        if (left := -place % BLOCK) and left < HEADER:
            place += left
        _, length, kind = struct.unpack_from("<IHB", data, place)
        pending += data[place + HEADER : place + HEADER + length]
        place += HEADER + length
        if kind in (1, 4):
            records.append(Record.FromString(pending))
            pending = b""
    return records


def of_kind(records, kind):
    return [getattr(record, kind) for record in records if record.HasField(kind)]


def as_dict(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


@dataclass
class HeldRun:
    """What the server holds under one id."""

    #: The latest value of each field that was sent, such as displayName and groupName.
    fields: dict = field(default_factory=dict)
    lines: dict = field(default_factory=lambda: defaultdict(list))
    exit_code: int | None = None

    def receive(self, stream):
        for name, chunk in stream.get("files", {}).items():
            # A post replaces all from its offset on, which is how one record overwrites another.
            self.lines[name][chunk["offset"] :] = chunk["content"]
        if stream.get("complete"):
            self.exit_code = stream["exitcode"]

    @property
    def name(self):
        return self.fields["displayName"]

    @property
    def config(self):
        return {key: item["value"] for key, item in json.loads(self.fields["config"]).items()}

    @property
    def history(self):
        return list(map(json.loads, self.lines["wandb-history.jsonl"]))

    @property
    def summary(self):
        return json.loads((self.lines["wandb-summary.json"] or ["{}"])[-1])

    def status(self):
        """The answer to a client that resumes the run."""
        return {
            "id": "b",
            "name": self.fields["name"],
            "config": self.fields["config"],
            "summaryMetrics": json.dumps(self.summary),
            "historyLineCount": len(self.history),
            "historyTail": json.dumps(self.lines["wandb-history.jsonl"][-1:]),
            "eventsLineCount": 0,
            "eventsTail": "[]",
            "logLineCount": 0,
            "wandbConfig": '{"t": 1}',
        }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        answer = {}
        self.server.bodies.append(body)
        if self.path.endswith("file_stream"):
            self.server.streams.append(json.loads(body))
            self.server.runs[self.path.split("/")[-2]].receive(json.loads(body))
        elif self.path.endswith("graphql"):
            answer = {"data": self.server.graphql(json.loads(body))}
        content = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_PUT = do_GET = do_POST

    def log_message(self, *_):
        pass


class MockServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.artifacts, self.streams, self.upserts = [], [], []
        self.bodies, self.runs = [], defaultdict(HeldRun)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def graphql(self, request):
        query, given = request["query"], request.get("variables") or {}
        if "RunResumeStatus" in query and given["name"] in self.runs:
            return {"model": {"id": "p", "bucket": self.runs[given["name"]].status()}}
        if "upsertBucket" in query:
            self.upserts.append(given)
            run_id = given.get("name") or given["id"]
            self.runs[run_id].fields |= {k: v for k, v in given.items() if v is not None}
            entity = {"id": "e", "name": given.get("entity") or "team"}
            project = {"id": "p", "name": given.get("project"), "entity": entity}
            bucket = {"id": run_id, "name": run_id, "project": project, "config": "{}"}
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if "createArtifact(" in query:
            self.artifacts.append(given)
            sequence = {"latestArtifact": None}
            return {
                "createArtifact": {
                    "artifact": {"id": "a", "state": "COMMITTED", "artifactSequence": sequence}
                }
            }
        if "createRunFiles" in query:
            files = [{"name": name, "uploadUrl": f"{self.url}/upload"} for name in given["files"]]
            return {"createRunFiles": {"runID": "b", "uploadHeaders": [], "files": files}}
        if "viewer" in query:
            return {
                "viewer": {"id": "v", "entity": "team", "username": "user", "teams": {"edges": []}}
            }
        return {"project": None} if "query ArtifactType" in query else {}

    def sync(self, *folders):
        """The real `wandb sync`, with a made-up key."""
        variables = {
            "WANDB_API_KEY": "k" * 40,
            "WANDB_BASE_URL": self.url,
            "WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL": self.url,
        }
        command = [sys.executable, "-m", "wandb", "sync", *map(str, folders)]
        done = subprocess.run(
            command, env=os.environ | variables, capture_output=True, text=True, timeout=240
        )
        assert done.returncode == 0 and "ERROR" not in done.stderr, done.stderr

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)

    def history(self):
        files = (stream.get("files", {}).get("wandb-history.jsonl") for stream in self.streams)
        return [json.loads(line) for file in files if file for line in file["content"]]
