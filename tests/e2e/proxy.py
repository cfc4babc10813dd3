"""Stands between the clients and a real server, to break things at a chosen message."""
import http.client
import http.server
import io
import select
import ssl
import threading

from lab import free_port, run

UPLOADS = "application/vnd.berth.uploads"


class Proxy(http.server.ThreadingHTTPServer):
    daemon_threads = True
    rewrite = None      # a function of each answer
    signing_env = None  # of openssl

    def __init__(self, lab, relay=None):
        super().__init__(("127.0.0.1", free_port()), relay or Relay)
        self.lab, self.url = lab, f"https://127.0.0.1:{self.server_port}"
        self.tls, self.traps, self.lock = None, [], threading.Lock()
        self.paths, self.requests = [], []  # those that reached the server
        self.edit = lambda answer: answer
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def get_request(self):
        """Its certificate is signed by the lab's authority, which the server makes."""
        if not self.tls:
            pem, authority = self.lab.dir / "proxy.pem", self.lab.server.dir / "authority.key"
            run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                 "-nodes", "-subj", "/CN=proxy", "-addext", "subjectAltName=IP:127.0.0.1",
                 "-CA", authority, "-CAkey", authority, "-keyout", pem, "-out", pem],
                env=self.signing_env)
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(pem)
        client, address = self.socket.accept()
        return self.tls.wrap_socket(client, server_side=True,
                                    do_handshake_on_connect=False), address

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed in mid-sentence here."""

    def trap(self, when, text, action=lambda: None, times=1):
        """Drops the next messages that contain TEXT, after calling ACTION.

        WHEN is "request", which the server then never gets, or "reply", by which time it has acted.
        Returns an event that is set once all have been dropped.
        """
        trap = {"when": when, "text": text.encode(), "action": action, "left": times,
                "sprung": threading.Event()}
        self.traps.append(trap)
        return trap["sprung"]

    def springs(self, when, message):
        with self.lock:
            for trap in self.traps:
                if trap["left"] and trap["when"] == when and trap["text"] in message:
                    trap["left"] -= 1
                    trap["action"]()
                    if not trap["left"]:
                        trap["sprung"].set()
                    return True
        return False


class Relay(http.server.BaseHTTPRequestHandler):
    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        del self.headers["Transfer-Encoding"]
        body = bytearray()
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return bytes(body)

    def messages(self):
        """The method, path and body of each upload that the request brings, and then its own."""
        body = io.BytesIO(self.read_body())
        if self.headers["Content-Type"] == UPLOADS:
            del self.headers["Content-Type"]
            while len(words := body.readline().decode().split()) == 3:
                yield words[0], words[1], body.read(int(words[2]))
        yield self.command, self.path, body.read()

    def has_hung_up(self):
        """A client that waits for its answer sends nothing."""
        return select.select([self.connection], [], [], 0)[0]

    def relay(self):
        """Each upload goes on as a request of its own, so that a test can break in between."""
        for method, path, body in self.messages():
            message = f"{method} {path} ".encode() + body
            if self.server.springs("request", message):
                return
            self.server.paths.append(path)
            self.server.requests.append((method, path, body, dict(self.headers)))
            upstream = self.server.lab.server.connect()
            upstream.request(method, path, body, dict(self.headers))
            reply = upstream.getresponse()
            answer = self.server.edit(reply.read())
            upstream.close()
            if self.has_hung_up() or reply.status < 300 and self.server.springs("reply",
                                                                                message + answer):
                return
            if reply.status >= 300 and "Idempotency-Key" not in self.headers:
                break
        answer = self.server.rewrite(answer) if self.server.rewrite else answer
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.getheader("Content-Type", "text/plain"))
        self.send_header("Content-Length", str(len(answer)))
        if repeated := reply.getheader("Idempotent-Replayed"):
            self.send_header("Idempotent-Replayed", repeated)
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST = do_PUT = relay

    def log_message(self, *args):
        pass
