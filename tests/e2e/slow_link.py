"""A link on loopback that delays what it carries, and counts round trips."""
import contextlib
import json
import queue
import socket
import socketserver
import threading
import time

from lab import PATIENCE, free_port


class SlowLink(socketserver.ThreadingTCPServer):
    """Leads to PORT. A round trip takes DELAY seconds, and so does making a connection.

    It sees only TLS records. `round_trips` counts each time that a client speaks after it has been
    answered; its last word is the alert that closes TLS. Each of the `connections` has taken one
    more round trip, for TCP's handshake. The link has no limit of bandwidth, and no slow start.
    """
    daemon_threads = True
    cut_after = None  # bytes from clients, at which one connection is broken

    def __init__(self, port, delay=0.0):
        super().__init__(("127.0.0.1", free_port()), Carrier)
        self.port, self.delay = port, delay
        self.url = f"https://127.0.0.1:{self.server_address[1]}"
        self.round_trips = self.connections = self.sent = self.open = 0
        self.changed = threading.Condition()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def carry_for(self, member):
        login = json.loads(member.login_file.read_text())
        member.login_file.write_text(json.dumps(dict(login, url=self.url)))

    def count(self, action):
        """The round trips of ACTION, without TCP's handshakes, and how many of those it made."""
        self.round_trips = self.connections = self.sent = 0
        action()
        with self.changed:
            assert self.changed.wait_for(lambda: not self.open, PATIENCE)
        return self.round_trips, self.connections


class Carrier(socketserver.BaseRequestHandler):
    is_answered = False

    def handle(self):
        link = self.server
        with link.changed:
            link.connections += 1
            link.open += 1
        time.sleep(link.delay)
        with socket.create_connection(("127.0.0.1", link.port)) as upstream:
            back = threading.Thread(target=self.carry, args=[upstream, self.request, self.answers])
            back.start()
            self.carry(self.request, upstream, self.speaks)
            back.join()
        with link.changed:
            link.open -= 1
            link.changed.notify_all()

    def answers(self, data):
        self.is_answered = True
        return True

    def speaks(self, data):
        link = self.server
        link.round_trips += self.is_answered
        self.is_answered = False
        link.sent += len(data)
        if link.cut_after and link.sent > link.cut_after:
            link.cut_after = None
            self.request.shutdown(socket.SHUT_RDWR)
            return False
        return True

    def carry(self, source, target, passes):
        on_the_way = queue.SimpleQueue()

        def deliver():
            with contextlib.suppress(OSError):
                for due, data in iter(on_the_way.get, None):
                    time.sleep(max(0, due - time.monotonic()))
                    target.sendall(data)
                target.shutdown(socket.SHUT_WR)

        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        deliverer = threading.Thread(target=deliver)
        deliverer.start()
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 20)) and passes(data):
                on_the_way.put((time.monotonic() + self.server.delay / 2, data))
        on_the_way.put(None)
        deliverer.join()
