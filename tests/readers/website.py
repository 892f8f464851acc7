"""A loopback server that counts its connections and can answer as badly as a test likes."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class Website(ThreadingHTTPServer):
    def __init__(self, address="127.0.0.1", tls=None):
        super().__init__((address, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://{address}:{self.port}"
        self.connections = 0
        self.requests = []
        self.answers = {}
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def verify_request(self, request, client_address):
        self.connections += 1
        return True

    def serve(self, body=b"", status=200, name="page", **headers):
        """Returns the URL. Write `content_type` for the header Content-Type."""
        fields = {"content_length": len(body), **headers}
        lines = "".join(f"{key.replace('_', '-')}: {value}\r\n" for key, value in fields.items())
        return self._add(name, [f"HTTP/1.1 {status} -\r\n{lines}\r\n".encode(), body], keep_open=True)

    def redirect(self, url):
        return self.serve(status=302, location=url)

    def send(self, *pieces):
        """Writes these bytes, which need not be HTTP, and hangs up."""
        return self._add("raw", pieces, keep_open=False)

    def send_for_ever(self, start, piece, pause=0):
        def pieces():
            yield start
            while not self.closing.wait(pause):
                yield piece

        return self._add("endless", pieces(), keep_open=False)

    def _add(self, name, pieces, keep_open):
        path = f"/{len(self.answers)}/{name}"
        self.answers[path] = (pieces, keep_open)
        return self.url + path


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        pieces, keep_open = self.server.answers[self.path.partition("?")[0]]
        self.close_connection = not keep_open
        for piece in pieces:
            self.wfile.write(piece)

    do_POST = do_GET
