"""Where the tests' notifications go: a webhook on loopback, and a sendmail that keeps its mail."""
import email
import email.policy
import http.server
import json
import secrets
import ssl
import threading
import time

from lab import free_port, until, write


class Hook(http.server.ThreadingHTTPServer):
    """Takes posts as Slack does. `answer` can refuse one, and clearing `awake` makes it hang."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", free_port()), HookHandler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.secret = secrets.token_hex(12)
        self.origin = f"http{'s' * bool(certificate)}://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/hooks/{self.secret}"
        self.offered, self.texts, self.times, self.retry_after = [], [], [], None
        self.answer = lambda text: (200, "ok")
        self.awake = threading.Event()
        self.awake.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_bind(self):  # HTTPServer's own would look up the host's name
        self.socket.bind(self.server_address)
        self.server_port = self.server_address[1]

    def close(self):
        self.awake.set()
        self.shutdown()
        self.server_close()

    @property
    def headlines(self):
        return [text.split("\n")[0] for text in self.texts]


class HookHandler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        hook = self.server
        assert self.path.endswith(hook.secret)
        assert self.headers["Content-Type"] == "application/json"
        text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"]
        hook.offered.append(text)
        hook.times.append(time.monotonic())
        hook.awake.wait()
        status, answer = hook.answer(text)
        if status == 200:
            hook.texts.append(text)
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.send_header("Location", hook.url)
        if status == 429:
            self.send_header("Retry-After", hook.retry_after)
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, *unused):
        pass


class Sendmail:
    """It fails while the file `broken` exists, and hangs while `stuck` does."""

    def __init__(self, folder):
        self.dir, self.broken, self.stuck = folder, folder / "broken", folder / "stuck"
        self.path = write(folder / "sendmail", f"""#!/bin/sh
cd {folder}
while [ -e stuck ]; do touch hanging; sleep 0.05; done
if [ -e broken ]; then echo 'the queue is full' >&2; exit 75; fi
{{ echo "$*"; cat; }} >$$ && mv $$ "$(date +%s%N).mail"
""", executable=True)

    def mails(self):
        """Each has sendmail's arguments as `argv`."""
        found = []
        for path in sorted(self.dir.glob("*.mail")):
            argv, text = path.read_text("ascii").split("\n", 1)
            found.append(email.message_from_string(text, policy=email.policy.strict))
            found[-1].argv = argv.split()
        return found

    def subjects(self, address):
        return [mail["Subject"].removeprefix("[berth] ") for mail in self.mails()
                if mail.argv[-1] == address]


def all_delivered(server):
    """Waits until everything that has happened so far has been told."""
    query = "SELECT FROM job_events WHERE NOT enqueued UNION SELECT FROM outbox"
    until(lambda: server.sql(f"SELECT NOT EXISTS ({query})").stdout == "t\n", "the outbox to empty")
