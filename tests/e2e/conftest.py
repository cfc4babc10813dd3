import os
import zlib

import pytest

pytest.register_assert_rewrite("lab")
from campus import campus_of  # noqa: E402
from channels import Channels  # noqa: E402
from lab import (BIN, FIRST_PORT, ROOT, SANITIZED_BIN, Lab, run,  # noqa: E402
                 scratch_folder, slurm_lab)
from proxy import Proxy  # noqa: E402

# One test in ten runs the programs that were built with sanitizers, and the others run them as they
# are shipped. The commit chooses the tenth, so every test is sanitized in time, and a rerun of one
# commit is the same run.
SANITIZE_ONE_IN = 10
COMMIT = run(["git", "-C", ROOT, "rev-parse", "HEAD"], None).stdout
SANITIZED_SHARE = int(os.environ.get("BERTH_TEST_SHARE",
                                     zlib.crc32(COMMIT.encode()) % SANITIZE_ONE_IN))

# Tests kill processes, never the machine, so nothing has to reach the disk.
LIGHT_DATABASE = """
fsync = off
full_page_writes = off
shared_buffers = 16MB
autovacuum = off
max_logical_replication_workers = 0
"""


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"sanitized share: BERTH_TEST_SHARE={SANITIZED_SHARE}")


@pytest.fixture(scope="session")
def empty_database():
    with scratch_folder() as folder:
        lab = Lab(folder)
        server = lab.new_server().start()
        server.sql("DELETE FROM object_store")  # each lab takes a store of its own
        server.sql("ALTER DATABASE template0 IS_TEMPLATE false")
        server.sql("DROP DATABASE template0")  # a quarter of the files that each test copies
        lab.close()
        (server.dir / "postgres/postgresql.auto.conf").write_text(LIGHT_DATABASE)
        yield server.dir / "postgres"


@pytest.fixture
def bare_lab(request, empty_database):
    """A lab whose server has not been started."""
    is_sanitized = (request.node.get_closest_marker("sanitized")
                    or zlib.crc32(request.node.name.encode()) % SANITIZE_ONE_IN == SANITIZED_SHARE)
    with scratch_folder() as folder:
        lab = Lab(folder, empty_database, SANITIZED_BIN if is_sanitized else BIN)
        yield lab
        lab.close()
        for log in folder.glob("*.log"):  # pytest shows these if the test failed
            print(f"--- {log.name}\n{log.read_text(errors='replace')[-4000:]}")


@pytest.fixture
def lab(bare_lab):
    return bare_lab.open()


@pytest.fixture
def proxy(bare_lab):
    """Opens the bare lab, with all its clients behind a proxy."""
    proxy = Proxy(bare_lab)
    bare_lab.open("--url", proxy.url)
    yield proxy
    proxy.close()


@pytest.fixture
def ada(lab):
    return lab.ada


@pytest.fixture
def desk(lab):
    """Ada's agent on this machine, with the `local` back end."""
    return lab.agent("desk")


@pytest.fixture(scope="session")
def slurm():
    with slurm_lab(FIRST_PORT, "jeanzay", "yen", "marcc") as clusters:
        yield clusters


def cluster_fixture(name):
    @pytest.fixture(name=name)
    def cluster(slurm, bare_lab):
        yield slurm[name]
        for agent in bare_lab.agents:  # or they could send more, for the next test to find
            agent.stop()
        slurm[name].clear()
    return cluster


_jeanzay, _yen, _marcc = map(cluster_fixture, ["jeanzay", "yen", "marcc"])


@pytest.fixture
def accounted_yen():
    with slurm_lab(FIRST_PORT + 100, "--accounting", "yen") as clusters:
        yield clusters["yen"]


@pytest.fixture
def campus(lab):
    with campus_of(lab) as site:
        yield site


@pytest.fixture
def channels(lab):
    """Ada's account takes its packages from these."""
    served = Channels()
    served.serve(lab.ada.home)
    yield served
    served.close()
