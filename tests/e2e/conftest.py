import pytest

pytest.register_assert_rewrite("lab")
from lab import FIRST_PORT, Lab, scratch_folder, slurm_lab  # noqa: E402
from proxy import Proxy  # noqa: E402


@pytest.fixture(scope="session")
def empty_database():
    with scratch_folder() as folder:
        lab = Lab(folder)
        server = lab.new_server().start()
        lab.close()
        yield server.dir / "postgres"


@pytest.fixture
def bare_lab(empty_database):
    """A lab whose server has not been started."""
    with scratch_folder() as folder:
        lab = Lab(folder, empty_database)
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
