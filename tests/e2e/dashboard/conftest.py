"""Fixtures for tests of the dashboard. The tests of one file share a lab and a browser."""
import pytest

from browser import Browser
from lab import Lab, scratch_folder

NVIDIA_SMI = """case $1 in
*name*) echo '0, NVIDIA GeForce RTX 4090, 24564' ;;
*) echo '0, GPU-a, 90, 12282, 24564'
esac"""


@pytest.fixture(scope="module")
def shared(empty_database):
    with scratch_folder() as folder:
        lab = Lab(folder, empty_database)
        try:
            browser = Browser(lab.open())
            yield lab, browser
            browser.close()
        finally:
            lab.close()


@pytest.fixture
def lab(shared):
    return shared[0]


@pytest.fixture
def desk(lab):
    if not lab.agents:
        agent, invite = lab.unjoined_agent("desk")
        agent.shim("nvidia-smi", NVIDIA_SMI)
        agent.command("join", invite, "--scheduler", "local", "--poll", "1s")
        agent.start()
    return lab.agents[0]


@pytest.fixture
def browser(shared, ada):
    browser = shared[1]
    if browser.texts("#account .user") != ["ada"]:
        browser.sign_in(ada)
    browser.visit("/")
    yield browser
    assert browser.errors() == []
