"""A stand-in for IBM's service: an HTTP server on loopback, under the unchanged client.

Signing in, retries, encoding, twirling, job states and decoding are all the client's own. Time is
a fake clock, which the server shares with qfr and with the client's back-off.
"""

import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

from qiskit_ibm_runtime.accounts import management

from qfr.execution.ibm import client, submitting, tracking
from tests.offline import account_at
from tests.stand_in.service import INSTANCES, Service


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, instance = url.path.removeprefix("/experimental"), self.headers.get("Service-CRN")
        answer = self.server.service.handle(self.command, path, parse_qs(url.query), body, instance)
        if answer is not None:
            status, reply = answer
            text = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    """A Service, with the environment's account pointed at its first instance."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.service = service = Service()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    account = account_at(server.server_port) | {"QISKIT_IBM_INSTANCE": INSTANCES[0]}
    client.default_service.cache_clear()
    try:
        with (
            patch.dict(os.environ, account),
            patch.object(management, "read_config", lambda **_: {}),
            patch.object(tracking, "time", service.clock),
            patch.object(submitting, "time", service.clock),
            patch("urllib3.util.retry.time", service.clock),
        ):
            yield service
    finally:
        server.shutdown()
        server.server_close()
        client.default_service.cache_clear()
