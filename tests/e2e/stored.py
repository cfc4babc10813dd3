"""What a server has stored, and the commands that work beside it."""
import json
import os
import shutil
import subprocess
from pathlib import Path

from lab import run, until

FIXTURE_PLACE = Path("/tmp/berth-fixture")  # where the labs of tests/data/released/ lived


def server_command(lab, *words, status=0, **options):
    return run([lab.bin / "berth-server", *words], status, env=lab.env, **options)


def postgres_tool(server, program, *words, database="postgres"):
    return run([program, "-h", "/proc/self/cwd", "-U", "berth", *words, database],
               cwd=server.dir / "postgres", env={"PATH": os.environ["PATH"]}).stdout


def load_dump(server, path):
    """In place of all that the database had. Its server must not be running."""
    shutil.rmtree(server.store)
    server.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    postgres_tool(server, "psql", "-Xq1", "-v", "ON_ERROR_STOP=1", "-f", path)


def rows(server, database="postgres"):
    """Every row of every table."""
    def ask(statement):
        return postgres_tool(server, "psql", "-XAtc", statement, database=database)

    tables = ask("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").split()
    parts = [f"SELECT '{table}' AS name, coalesce(jsonb_agg(t ORDER BY t::text), '[]') AS rows"
             f" FROM {table} t" for table in tables]
    return json.loads(ask(f"SELECT jsonb_object_agg(name, rows) FROM ({' UNION '.join(parts)}) r"))


def all_moved(server):
    """Waits until every lasting blob is in the store. No job may be running."""
    until(lambda: server.sql("SELECT key FROM blobs WHERE lasting AND NOT moved").stdout == "",
          "the blobs to move to the store")


def blob_of(server, key):
    """Its bytes, from the database or from a store in a folder."""
    def unpacked(name):
        path = next(Path(server.store).glob(f"*/{name[:2]}/{name}"))
        return subprocess.run(["zstd", "-dc", path], capture_output=True, check=True).stdout

    chunks = server.sql("SELECT object, encode(data, 'hex') FROM chunks"
                        f" WHERE blob = '{key}' ORDER BY start").stdout.split()
    return b"".join(unpacked(name) if name else bytes.fromhex(data)
                    for name, data in (chunk.split("|") for chunk in chunks))


def socket_url(server, database="postgres"):
    """For --database: one of the databases in a server's private PostgreSQL."""
    link = server.dir.with_suffix(".socket")
    if not link.is_symlink():
        link.symlink_to(server.dir / "postgres")
    return f"postgresql://berth@/{database}?host={link}"


def use_folder(server, folder, *options):
    """Its next start is from another folder, at the same address."""
    server.dir = folder
    server.argv = [server.argv[0], "--dir", folder, "--listen", f"127.0.0.1:{server.port}",
                   *options]
    return server
