"""Serve a folder on loopback, 30 ms late. It prints its port."""

import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

LATENCY = 0.03


class Handler(BaseHTTPRequestHandler):
    """Answers for whole files and for ranges."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        """Answer a request."""
        time.sleep(LATENCY)
        file = Path(sys.argv[1]) / Path(self.path).name
        whole = f"0-{file.stat().st_size - 1}"
        start, last = map(int, self.headers.get("Range", whole).removeprefix("bytes=").split("-"))
        self.send_response_only(206 if "Range" in self.headers else 200)
        self.send_header("Content-Length", str(last + 1 - start))
        self.send_header("ETag", f'"{file.stat().st_mtime_ns}"')
        self.end_headers()
        if self.command == "GET":
            with file.open("rb") as data:
                self.connection.sendfile(data, start, last + 1 - start)

    do_HEAD = do_GET


class Server(ThreadingHTTPServer):
    """It keeps quiet when a client hangs up."""

    request_queue_size = 64

    def handle_error(self, *_: Any) -> None:
        """Do nothing."""


if __name__ == "__main__":
    with Server(("127.0.0.1", 0), Handler) as server:
        print(server.server_port, flush=True)
        server.serve_forever()
