"""Reading back what the real wandb client wrote offline, or sent to a server on loopback."""

import gzip
import json
import struct
import threading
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


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        answer = {}
        if self.path.endswith("file_stream"):
            self.server.streams.append(json.loads(body))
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
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def graphql(self, request):
        query, given = request["query"], request.get("variables") or {}
        if "upsertBucket" in query:
            self.upserts.append(given)
            entity = {"id": "e", "name": given.get("entity") or "team"}
            project = {"id": "p", "name": given.get("project"), "entity": entity}
            bucket = {"id": "b", "name": given.get("name"), "project": project, "config": "{}"}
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

    def history(self):
        files = (stream.get("files", {}).get("wandb-history.jsonl") for stream in self.streams)
        return [json.loads(line) for file in files if file for line in file["content"]]
