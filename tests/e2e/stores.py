"""The two kinds of store, as a test sees them: a folder, and a bucket of a real MinIO."""
import hashlib
import hmac
import http.client
import os
import re
import ssl
import time
from urllib.parse import quote

from lab import PATIENCE, ROOT, Daemon, free_port, run, until, write

MINIO = ROOT / "build/s3/bin/minio"  # tests/install-from-conda puts it there
KEY_ID, SECRET, REGION = "berth-tests", "se/cr+et:of-the-tests", "eu-test-1"


class Minio(Daemon):
    """On loopback, with no console and no look for updates."""

    def __init__(self, folder, tls=False):
        self.address, self.certificate = f"127.0.0.1:{free_port()}", None
        if tls:
            self.certificate = write(folder / ".minio/certs/public.crt", "")
            run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                 "-nodes", "-subj", "/CN=minio", "-addext", "subjectAltName=IP:127.0.0.1", "-out",
                 self.certificate, "-keyout", self.certificate.with_name("private.key")])
        endpoint = f"{'https' if tls else 'http'}://{self.address}"
        self.variables = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET,
                          "AWS_REGION": REGION, "AWS_ENDPOINT_URL": endpoint}
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "MINIO_ROOT_USER": KEY_ID,
               "MINIO_ROOT_PASSWORD": SECRET, "MINIO_SITE_REGION": REGION, "MINIO_BROWSER": "off",
               "MINIO_UPDATE": "off", "MINIO_CALLHOME_ENABLE": "off", "MINIO_CI_CD": "on"}
        super().__init__([MINIO, "server", "--quiet", "--address", self.address, folder / "data"],
                         folder / "minio.log", env)

    def start(self):
        self.spawn()
        until(self._answers, "MinIO")
        return self

    def _answers(self):
        assert self.alive(), self.log.read_text()
        try:
            return self.request("GET", "/")[0] == 200
        except (OSError, http.client.HTTPException):
            return False

    def request(self, method, path, query="", body=b""):
        now, digest = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), hashlib.sha256(body)
        headers = {"host": self.address, "x-amz-content-sha256": digest.hexdigest(),
                   "x-amz-date": now}
        names, scope = ";".join(headers), f"{now[:8]}/{REGION}/s3/aws4_request"
        canonical = "\n".join([method, path, query, *map(":".join, headers.items()), "", names,
                               digest.hexdigest()])
        signed = f"AWS4{SECRET}".encode()
        for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{now}\n{scope}\n"
                     + hashlib.sha256(canonical.encode()).hexdigest()]:
            signed = hmac.digest(signed, part.encode(), "sha256")
        headers["Authorization"] = (f"AWS4-HMAC-SHA256 Credential={KEY_ID}/{scope}, "
                                    f"SignedHeaders={names}, Signature={signed.hex()}")
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE)
        if self.certificate:
            trust = ssl.create_default_context(cafile=self.certificate)
            connection = http.client.HTTPSConnection(self.address, context=trust, timeout=PATIENCE)
        try:
            connection.request(method, f"{path}?{query}", body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()


class Store:
    def objects(self):
        """The names of all but the marks, each as ID/XX/KEY."""
        return {name for name in self.names() if not name.endswith("/mark")}

    def copy_to(self, other):
        for name in self.names():
            other.put(name, self.get(name))
        return other


class Folder(Store):
    def __init__(self, path):
        self.path, self.location = path, str(path)

    def names(self):
        return {os.path.relpath(f"{folder}/{name}", self.path)
                for folder, _, names in os.walk(self.path) for name in names if name[0] != "."}

    def get(self, name):
        return (self.path / name).read_bytes()

    def put(self, name, data):
        write(self.path / name, data)

    def delete(self, name):
        (self.path / name).unlink()

    def go_down(self):
        self.path.rename(f"{self.path}.unmounted")

    def come_back(self):
        os.rename(f"{self.path}.unmounted", self.path)


class Bucket(Store):
    def __init__(self, minio, prefix=""):
        self.minio, self.bucket, self.prefix = minio, f"lab-{os.urandom(6).hex()}", prefix
        self.location = f"s3://{self.bucket}/{prefix}".rstrip("/")
        self._send("PUT", "")

    def _send(self, method, key, query="", body=b""):
        status, answer = self.minio.request(method, f"/{self.bucket}/{key}", query, body)
        assert status in (200, 204), answer
        return answer

    def names(self):
        keys, more = [], True
        while more:
            after = "".join(f"&start-after={quote(key, safe='')}" for key in keys[-1:])
            page = self._send("GET", "", f"list-type=2{after}").decode()
            keys += re.findall("<Key>(.*?)</Key>", page)
            more = "<IsTruncated>true" in page
        return {key.removeprefix(self.prefix) for key in keys}

    def get(self, name):
        return self._send("GET", self.prefix + name)

    def put(self, name, data):
        self._send("PUT", self.prefix + name, body=data)

    def delete(self, name):
        self._send("DELETE", self.prefix + name)

    def go_down(self):
        self.minio.stop()

    def come_back(self):
        self.minio.start()
