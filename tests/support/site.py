"""A loopback web site that records what it is sent, so that tests judge an action by its effect."""

import contextlib
import mimetypes
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

PAGES = Path(__file__).parents[1] / "pages"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))


class Site:
    """Serves `routes`, then `folders` (tests/pages at /). Any other POST gets an empty 200.

    A route is HTML, or a function from a Request to HTML or to (status, headers, body); it may sleep.
    """

    def __init__(self, host="127.0.0.1", tls=None, port=0):
        self.requests = []
        self.routes = {}
        self.folders = {"/": PAGES}
        self._scheme = "https" if tls else "http"
        self._host = host
        self._server = _Server((host, port), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path="/", host=None):
        """With host="localhost" the same server is another site to the browser."""
        return f"{self._scheme}://{host or self._host}:{self.port}{path}"

    def page(self, html, path=None, host=None):
        """Serve `html`, and return its URL."""
        path = path or f"/page{len(self.routes)}"
        self.routes[path] = html
        return self.url(path, host)

    def received(self, path):
        return [request for request in self.requests if request.path == path]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def respond(self, request):
        self.requests.append(request)
        if request.path in self.routes:
            route = self.routes[request.path]
            found = route(request) if callable(route) else route
            return (200, {}, found) if isinstance(found, str) else found
        for prefix, folder in self.folders.items():
            file = Path(folder, unquote(request.path.removeprefix(prefix)))
            if request.path.startswith(prefix) and ".." not in file.parts and file.is_file():
                kind = mimetypes.guess_type(file)[0] or "application/octet-stream"
                return (
                    200,
                    {"Content-Type": f"{kind}; charset=utf-8" if kind.startswith("text/") else kind},
                    file.read_bytes(),
                )
        return (200, {}, "") if request.method == "POST" else (404, {}, "<title>Not found</title>Not found")


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        with contextlib.suppress(OSError):  # browsers drop connections all the time
            raise


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_any(self):
        url = urlsplit(self.path)
        length = int(self.headers.get("Content-Length") or 0)
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionAbortedError("the client left before it had sent its request")
        request = Request(
            self.command, url.path, dict(parse_qsl(url.query, keep_blank_values=True)), self.headers, body
        )
        status, headers, content = self.server.site.respond(request)
        content = content.encode() if isinstance(content, str) else content
        self.send_response(status)
        for name, value in (
            {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(content)} | headers
        ).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_CONNECT = handle_any

    def log_message(self, *arguments):
        pass
