"""The overview. Its numbers are the whole lab's, so each test has a lab of its own."""
import os
import signal
import time

import pytest

from browser import Browser
from lab import FIRST_PORT, slurm_lab, until
from puppet import Puppet, direct_run

MODELS = [("v100", 16), ("v100", 32), ("a100", 40), ("a100", 80), ("h100", 80)]


@pytest.fixture
def lab(bare_lab):
    return bare_lab.open()


@pytest.fixture
def browser(lab):
    browser = Browser(lab)
    try:
        browser.sign_in(lab.ada)
        yield browser
        assert browser.errors() == []
    finally:
        browser.close()


def cluster(lab, name, owner=None, shared=False, models=MODELS[2:3], **survey):
    """An agent that has eight nodes of each model, with one of each node's four GPUs free."""
    agent = Puppet(lab, name, owner, shared)
    offers = [{"name": f"{model}-{size}", "gpu": model, "gpu_mem_gb": size}
              for model, size in models]
    nodes = [{"offers": [offer["name"]], "count": 8, "gpus": 4, "gpus_free": 1, "cpus": 64,
              "cpus_free": 64, "mem_mib": 9999, "mem_free_mib": 9999} for offer in offers]
    agent.orders()
    agent.post("survey", sender=agent.sender, survey={
        "scheduler": "slurm", "work_dir": "/work", "serves": ["all"], "poll_s": 30,
        "max_queued": 6, "offers": offers, "nodes": nodes, **survey})
    return agent


def shows(browser, label, value, note):
    browser.visit("/")
    browser.sees(f"{label}\n{value}\n{note}", ".tile")


def test_only_clusters_that_i_can_use_are_in_my_total(lab, ada, browser):
    grace = lab.member("grace")
    cluster(lab, "mine")
    cluster(lab, "hers", grace)
    cluster(lab, "down", age_ms=3600_000)
    cluster(lab, "half", grace)
    cluster(lab, "half")
    lab.server.sql("UPDATE agents SET hung_up = true WHERE id = (SELECT max(id) FROM agents)")
    ada.berth("agent", "add", "new")

    states = {"mine": "online", "hers": "not yours", "down": "scheduler down", "half": "offline",
              "new": "not joined"}
    shows(browser, "Free GPUs", 8, "of 32 on 1 cluster you can use")
    assert browser.texts(".cluster header") == [f"{name}\n{states[name]}" for name in states]
    assert "free" not in browser.sees("does not answer", ".cluster")
    assert "ada, last seen" in browser.sees("half", ".cluster")
    assert {each["name"]: each["state"] for each in ada.json("clusters")} == states
    lines = {line.split()[0]: line for line in ada.berth("clusters").stdout.splitlines()}
    assert all(f" {states[name]} " in lines[name] for name in states)
    assert "unknown" in lines["down"] and "unknown" not in lines["mine"]
    assert grace.cluster("half")["state"] == "online"
    metrics = lab.server.request("GET", "/metrics", token=ada.token)[1].decode()
    assert 'gpus_free{cluster="mine"' in metrics and 'gpus_free{cluster="down"' not in metrics


def test_a_real_slurm_is_counted_until_its_controller_stops(lab, ada, browser):
    with slurm_lab(FIRST_PORT + 100, "yen") as clusters:
        yen = clusters["yen"]
        agent = lab.agent(yen, imports=True)
        ada.berth("submit", "--array", "1-2", "--pack", 2, "--gpus", 2, "--gpu", "a40",
                  "--", "sleep", 600)
        scattered = ",".join(str(index) for index in range(100, 250) if index % 3 and index % 7)
        for options in (["--gres=gpu:a30:3"], ["--hold"], ["--hold", "--array=1-9:2,20%2"],
                        ["--hold", f"--array={scattered}"]):
            yen.run("sbatch", "-p", "gpu", "-o", "/dev/null", "--mem=100", *options,
                    "--wrap", "sleep 600")
        ada.shell("true", "--hold")

        def overview():
            return lab.server.request("GET", "/v1/overview", token=ada.token)[1]
        until(lambda: [overview()[key] for key in ("jobs_running", "jobs_waiting", "gpus_free")]
              == [3, 94, 7], "the jobs to be counted")
        assert len(yen.queue("-r", "-t", "PD")) == 93
        shows(browser, "Jobs waiting", 94, "with 93 sent without Berth")
        shows(browser, "Jobs running", 3, "on 5 GPUs")
        assert {gpu["model"]: gpu["ours"] for gpu in ada.cluster("yen")["gpus"]} \
            == {"a30": 3, "a40": 2}

        yen.run("scancel", *yen.queue("-t", "R"))
        until(lambda: not yen.queue("-t", "R,CG"), "the jobs to end")
        os.kill(int((yen.dir / "run/yen.slurmctld.pid").read_text()), signal.SIGTERM)
        until(lambda: ada.cluster("yen")["state"] == "scheduler down", "the cluster to be down")
        shows(browser, "Free GPUs", 0, "of 0 on 0 clusters")
        browser.sees("scheduler down", ".cluster")
        assert agent.is_online()
        agent.kill()


def test_counts_and_the_last_ended_jobs_are_right_in_a_long_history(lab, ada, browser):
    far, now = cluster(lab, "far"), time.time()
    for start in range(0, 1400, 200):
        state = "running" if start else "succeeded"
        far.imports(*(direct_run(start + number, now - 3600, 60, 2, state, gpu_model="a100")
                      for number in range(200)))
    ended, unfinished = (ada.json("submit", "--array", "1-1500", "--hold", "--", "true")
                         for _ in range(2))
    ada.berth("cancel", ended["group"])
    ada.berth("cancel", unfinished["ids"][0])
    far.imports(direct_run(9999, now - 30 * 86400, int(time.time() - now) + 30 * 86400 + 2,
                           name="a month long"))

    shows(browser, "Jobs running", "1,200", "on 2,400 GPUs")
    shows(browser, "Jobs waiting", "1,499", "here or in a queue")
    assert browser.find(".cluster .meter").get_attribute("title") == "8 free, 24 running our jobs"
    assert browser.texts("[aria-label='Recently ended'] .name") == [
        "4401 a month long", "g1 true", *(f"{job} plain" for job in range(200, 195, -1))]
    assert browser.texts("[aria-label='Running and waiting'] .badge") == ["running"] * 7


def test_the_overview_shows_nothing_of_a_private_job(lab, ada):
    cluster(lab, "far")
    for action in "hold", "cancel":
        ada.berth(action, ada.shell("echo xyzzy", "--private", "--hold"))
    for member, sees in (ada, 2), (lab.admin, 0):
        overview = lab.server.request("GET", "/v1/overview", token=member.token)[1]
        assert str(overview).count("xyzzy") == sees and overview["active"] and overview["ended"]


def fill_a_wall(lab):
    members = [lab.ada, *map(lab.member, ["grace", "edsger", "barbara", "donald", "margaret"])]
    now = time.time()
    for number, name in enumerate(["jeanzay", "marcc", "narval", "yen"]):
        agents = [cluster(lab, name, member, models=MODELS[number:]) for member in members]
        agents[0].imports(*(
            direct_run(job, now - 9000 * job, 3000, 2, state, gpu_model="h100", reason=reason,
                       name=f"whisper-large-{name}")
            for job, (state, reason) in enumerate(
                [("running", None), ("failed", "ran out of memory"), ("timeout", "too long")], 1)))
        for account in [], ["--account", "speech"]:
            lab.admin.berth("credits", "grant", name, 50000, *account, "--expires", "2099-01-01")
    for member in members:
        member.berth("submit", "--array", "1-40", "--hold", "--name", "sweep", "--", "true")
    lab.server.sql("UPDATE agents SET hung_up = true WHERE id % 5 = 0")


def test_a_wall_of_four_clusters_fits_1080_lines(lab, ada, browser):
    fill_a_wall(lab)
    browser.resize(1920, 1080)
    browser.sign_in(ada, "--read-only")
    browser.sees("yen", ".cluster")
    assert [len(browser.texts(each)) for each in (".agents li", ".allocation", "tbody tr")] \
        == [24, 8, 14]
    assert browser.run("""return [...document.querySelectorAll('html, main, .card, .table')]
        .filter(each => each.scrollHeight > each.clientHeight
                        || each.scrollWidth > each.clientWidth)
        .map(each => each.className)""") == []
    size = "return parseFloat(getComputedStyle(document.documentElement).fontSize)"
    assert browser.run(size) >= 12  # pixels, so it has not shrunk much

    browser.resize(1920, 900)
    until(lambda: browser.run("return document.documentElement.scrollHeight") == 900, "a fit")
    browser.visit("/jobs")
    assert browser.run(size) == 14
