"""A proxy on loopback before the tests' S3 server, with which a test delays requests or changes their answers."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

Answer = tuple[int, dict[str, str], bytes]
# It gets the method, the path with its query, and the function that passes the request on.
Handler = Callable[[str, str, Callable[[], Answer]], Answer]


@contextmanager
def s3_proxy(endpoint: str, handler: Handler) -> Iterator[str]:
    """Gives its own endpoint."""

    class Request(BaseHTTPRequestHandler):
        def answer(self) -> None:
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))

            def forward() -> Answer:
                with closing(HTTPConnection(urlsplit(endpoint).netloc)) as connection:
                    connection.request(self.command, self.path, sent, dict(self.headers))
                    response = connection.getresponse()
                    headers = {name.lower(): value for name, value in response.getheaders()}
                    return response.status, headers, response.read()

            status, headers, body = handler(self.command, self.path, forward)
            headers.pop("transfer-encoding", None)
            if self.command != "HEAD":
                headers["content-length"] = str(len(body))
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Request) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
