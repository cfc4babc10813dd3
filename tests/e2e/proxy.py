"""Stands between the clients and a real server, to break things at a chosen message."""
import http.client
import http.server
import ssl
import threading

from lab import free_port, run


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
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        message = f"{self.command} {self.path} ".encode() + body
        if self.server.springs("request", message):
            return
        self.server.paths.append(self.path)
        self.server.requests.append((self.command, self.path, body, dict(self.headers)))
        upstream = self.server.lab.server.connect()
        upstream.request(self.command, self.path, body, dict(self.headers))
        reply = upstream.getresponse()
        answer = self.server.edit(reply.read())
        upstream.close()
        if reply.status < 300 and self.server.springs("reply", message + answer):
            return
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
