"""A conda channel and a Python index on loopback, for the real micromamba, pip and uv.

`conda-forge` there has the real Python, pip and uv, from the archives in build/python.packages.
`lab` and the index have what a test adds.
"""
import hashlib
import http.server
import io
import json
import shutil
import tarfile
import threading
import zipfile
from pathlib import Path

import pytest

from lab import ROOT, free_port, write

MICROMAMBA = shutil.which("micromamba")
ARCHIVES = ROOT / "build/python.packages"
UV = ROOT / "build/python/bin/uv"
SITE = ROOT / "build/python/lib/python3.12/site-packages"

needs_tools = pytest.mark.skipif(not (MICROMAMBA and UV.exists()), reason="it needs micromamba")


def conda_archive(index, files):
    files = {**files, "info/index.json": json.dumps(index), "info/files": "\n".join(files)}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:bz2") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text.encode()), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def wheel(name, version, files=None, entry_points=""):
    """Returns the file's name and its bytes. By default it has one module, with `version`."""
    info = f"{name}-{version}.dist-info"
    files = {**(files or {f"{name}.py": f"version = {version!r}\n"}),
             f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
             f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
             f"{info}/entry_points.txt": entry_points}
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return f"{name}-{version}-py3-none-any.whl", packed.getvalue()


class Channels:
    def __init__(self, archives=ARCHIVES):
        self.files = {}  # by their URL's path: bytes, or a Path
        self.records = {f"/{channel}/{platform}": {} for channel in ("conda-forge", "lab")
                        for platform in ("linux-64", "noarch")}
        self.requests = []
        self.flowing = threading.Event()  # while it is clear, a download of a package hangs
        self.flowing.set()
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", free_port()), self._handler())
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()
        for path in archives.glob("**/info/repodata_record.json"):
            record = json.loads(path.read_text())
            folder = f"/conda-forge/{record['subdir']}"
            self.files[f"{folder}/{record['fn']}"] = path.parents[2] / record["fn"]
            self.records[folder][record["fn"]] = {
                key: value for key, value in record.items() if key not in ("url", "channel", "fn")}

    def _handler(self):
        channels = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_HEAD(self):
                body = channels.body(self.path)
                self.send_response(404 if body is None else 200)
                self.send_header("Content-Type",
                                 "text/html" if self.path.endswith("/") else "application/json")
                self.send_header("Content-Length", str(len(body or b"")))
                self.send_header("Cache-Control", "no-store, max-age=0")
                self.end_headers()
                return body

            def do_GET(self):
                channels.requests.append(self.path)
                if self.path.endswith((".tar.bz2", ".whl")):
                    channels.flowing.wait()
                try:
                    self.wfile.write(self.do_HEAD() or b"")
                except ConnectionError:  # a build that a test has cut off
                    pass

            def log_message(self, *_):
                pass
        return Handler

    def body(self, path):
        folder = path.removesuffix("/repodata.json")
        if folder in self.records:
            return json.dumps({
                "info": {"subdir": folder.split("/")[-1]},
                **{key: {name: record for name, record in self.records[folder].items()
                         if name.endswith(ending)}
                   for key, ending in (("packages", ".bz2"), ("packages.conda", ".conda"))}
            }).encode()
        if path.startswith("/simple/") and path.endswith("/"):
            names = [each[len(path):] for each in self.files if each.startswith(path)]
            return "".join(f'<a href="{name}">{name}</a>' for name in names).encode() or None
        found = self.files.get(path)
        return found.read_bytes() if isinstance(found, Path) else found

    def add_package(self, name, version, build="0", depends=(), files=(), number=0):
        """Its program, bin/NAME, prints the name, the version and the build."""
        index = {"name": name, "version": version, "build": build, "build_number": number,
                 "depends": list(depends), "subdir": "linux-64"}
        data = conda_archive(index, {f"bin/{name}": f"#!/bin/sh\necho {name} {version} {build}\n",
                                     f"share/{name}/data": "data\n", **dict(files)})
        archive = f"{name}-{version}-{build}.tar.bz2"
        self.files[f"/lab/linux-64/{archive}"] = data
        self.records["/lab/linux-64"][archive] = dict(index, size=len(data),
                                                      sha256=hashlib.sha256(data).hexdigest())

    def add_wheel(self, name, version, *contents):
        archive, data = wheel(name, version, *contents)
        self.files[f"/simple/{name}/{archive}"] = data

    def add_setuptools(self):
        """conda-forge's, as a wheel, for pip and uv to build projects with."""
        info = next(SITE.glob("setuptools-*-info"))
        paths = [*SITE.glob("setuptools/**/*"), *SITE.glob("_distutils_hack/*"),
                 SITE / "distutils-precedence.pth"]
        self.add_wheel("setuptools", info.name.removesuffix(info.suffix).split("-")[1],
                       {str(path.relative_to(SITE)): path.read_bytes() for path in paths
                        if path.is_file() and ".dist-info" not in str(path)
                        and path.suffix not in (".pyc", ".exe") and "tests" not in path.parts[-3:]},
                       (info / "entry_points.txt").read_text())

    def downloads(self, name):
        return sum(path.split("/")[-1].startswith(f"{name}-") for path in self.requests)

    def serve(self, home, path=(MICROMAMBA,)):
        """Sets up an account as a site with mirrors would. PATH lists the programs that it has."""
        write(home / ".condarc", f"channel_alias: {self.url}\nchannels: [conda-forge]\n")
        write(home / ".config/pip/pip.conf", f"[global]\nindex-url = {self.url}/simple\n")
        folders = "".join(f"{Path(program).parent}:" for program in path)
        write(home / ".bash_profile", f"export PATH={folders}$PATH\n")

    def close(self):
        self.flowing.set()
        self.server.shutdown()
        self.server.server_close()
