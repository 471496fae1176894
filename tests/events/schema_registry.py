"""A Schema Registry on loopback, with the calls that serializers and deserializers make and a way to fail."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit
from uuid import UUID

from stream_miner.local.processes import free_port


class SchemaRegistry:
    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.answers = {}
        self.failure = None  # A status and a body to give instead of any answer.
        self.requests = []
        self._server = None

    def register(self, schema, schema_type="AVRO", subject=None, references=()):
        """Returns the framing that a value of this schema begins with."""
        schema_id = sum(path.startswith("/schemas/ids/") for path in self.answers) + 1
        guid = str(UUID(int=schema_id << 64))
        text = schema if isinstance(schema, str) else json.dumps(schema)
        answer = {"id": schema_id, "guid": guid, "schema": text, "references": list(references)}
        if schema_type != "AVRO":
            answer["schemaType"] = schema_type
        self.answers[f"/schemas/ids/{schema_id}"] = self.answers[f"/schemas/guids/{guid}"] = answer
        if subject:
            self.answers[f"/subjects/{subject}/versions/1"] = answer | {"subject": subject, "version": 1}
        return b"\0" + schema_id.to_bytes(4)

    def start(self):
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                registry.requests.append((self.path, self.headers["Authorization"]))
                self.reply(*registry.failure or registry.answer(unquote(urlsplit(self.path).path)))

            def do_POST(self):
                """Registers a schema under a subject, or looks it up there."""
                subject = unquote(urlsplit(self.path).path.split("/")[2])
                posted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if (path := f"/subjects/{subject}/versions/1") not in registry.answers:
                    kind, references = posted.get("schemaType", "AVRO"), posted.get("references", ())
                    registry.register(posted["schema"], kind, subject, references)
                self.reply(*registry.answer(path))

            def reply(self, status, body):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path):
        if path in self.answers:
            return 200, json.dumps(self.answers[path])
        code = 40403 if path.startswith("/schemas/") else 404
        return 404, json.dumps({"error_code": code, "message": "Not found"})
