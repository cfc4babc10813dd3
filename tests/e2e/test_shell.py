"""Interactive jobs, through a real sshd."""
import subprocess
import sys
import urllib.request

import pytest

from lab import free_port, until
from ledger import await_records
from sshd import Sshd
from terminal import Terminal


@pytest.fixture
def sshd(lab):
    daemon = Sshd(lab).start()
    lab.ada.env["PATH"] = daemon.path
    yield daemon
    daemon.stop()


def test_a_shell_opens_on_the_cluster_with_room_and_is_charged(lab, ada, sshd, yen, jeanzay):
    yen.fill()
    lab.agent(yen)
    lab.agent(jeanzay)
    lab.admin.berth("credits", "grant", "jeanzay", 10)
    shell = Terminal(ada, "shell", "--gpus", 2, "--time", "5m", "--set", "A=b", "--ssh", "login")
    shell.expect("opening a shell on jeanzay")
    ada.reaches(1, "running")
    shell.type('[ -t 0 ] && echo "<$BERTH_CLUSTER $CUDA_VISIBLE_DEVICES $A $PWD>"\n')
    shell.expect(f"<jeanzay 0,1 b {ada.home}>").type("sleep 1; exit\n").end()
    await_records(lab)
    job = ada.finish(1)
    assert (job["name"], job["state"], job["gpus"], sshd.logins()) == ("shell", "succeeded", 2, 1)
    assert job["cost"] == ada.balance("jeanzay")["spent"] > 0 == ada.balance("jeanzay")["held"]
    assert "interactive" in ada.refused("rerun", 1)


def test_on_the_login_node_it_needs_no_ssh_and_print_makes_no_job(lab, ada, sshd, yen, desk):
    lab.agent(yen)
    options = "--gpu", "a30", "--time", "1h"
    command = "srun --pty --partition=gpu --nodes=1"
    assert ada.berth("shell", "--print", *options).stdout.startswith(command)
    printed = ada.berth("shell", "--print", "--ssh", "login", *options).stdout
    assert printed.startswith(f"ssh -t login '{command}") and "--gres=gpu:a30:1" in printed
    assert ada.json("ls") == []
    assert "on yen-gpu1" in Terminal(ada, "shell", *options, "--", "sh", "-c",
                                     "echo on $SLURMD_NODENAME; exit 3").end(3)
    assert (ada.finish(1)["exit_code"], sshd.logins()) == (3, 0)
    assert "no scheduler" in ada.refused("shell", "--cluster", "desk")


def test_a_shell_that_is_never_entered_gives_back_its_place_and_credit(lab, ada, sshd, yen):
    yen.fill()
    lab.agent(yen)
    lab.admin.berth("credits", "grant", "yen", 10)
    waiting = Terminal(ada, "shell", "--gpus", 1, "--ssh", "login")
    waiting.expect("queued and waiting").interrupt()
    Terminal(ada, "shell", "--gpus", 1, "--ssh", "nobody@login").end(255)
    assert [ada.finish(job)["state"] for job in (1, 2)] == ["cancelled"] * 2
    assert ada.balance("yen")["available"] == 10
    until(lambda: not yen.queue("-t", "PD"))


def test_forward_tunnels_a_port_where_the_site_allows_it(lab, ada, sshd, yen, jeanzay):
    strict = lab.joined_agent(jeanzay)
    strict.edit_profile("# forward: no", "forward: no")
    strict.command("check")
    port = free_port()
    assert "jeanzay: does not let ssh forward" in ada.refused("shell", "--forward", port)
    lenient = lab.joined_agent(yen)
    choices = lab.server.request("POST", "/v1/placements", {"name": "n", "argv": ["true"]},
                                 ada.token)[1]
    assert all(each["login"]["forwards"] for each in choices if each["cluster"] == "yen")
    lenient.start()
    # Both ends are this machine, so the job and the tunnel must take different addresses.
    config = lab.dir / "ssh/bin/ssh"
    config.write_text(config.read_text().replace('"$@"', f'"${{@/#{port}:/127.0.0.9:{port}:}}"')
                      .replace("/bin/sh", "/bin/bash"))
    (ada.home / "notebook").write_text("cells")
    shell = Terminal(ada, "shell", "--forward", port, "--ssh", "login", "--", "sh", "-c",
                     f'exec {sys.executable} -um http.server -b "$(hostname)" {port}')
    shell.expect(f"is at http://localhost:{port}").expect("Serving HTTP")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert opener.open(f"http://127.0.0.9:{port}/notebook").read() == b"cells"
    shell.type("\x03").end(None)
    assert ada.finish(1)["cluster"] == "yen" and sshd.logins() == 1


def test_attach_waits_to_hear_of_the_node(lab, ada, desk):
    job = ada.speaks(ada.shell("echo up; sleep 600"))["id"]
    desk.stop()
    lab.server.sql("UPDATE runs SET node = NULL")
    waiter = ada.spawn("shell", "--attach", job, "--print")
    with pytest.raises(subprocess.TimeoutExpired):
        waiter.wait(1)
    lab.server.sql("UPDATE runs SET node = 'desk'")
    assert "bash -l" in waiter.communicate()[0]
    ada.berth("cancel", job)
    desk.start()
    ada.finish(job)


def test_attach_opens_a_shell_beside_a_running_job(lab, ada, sshd, yen):
    lab.agent(yen)
    job = ada.shell("echo 42 > progress; echo up; sleep 600", "--gpu", "a30")
    ada.speaks(job)
    shell = Terminal(ada, "shell", "--attach", job, "--ssh", "login")
    shell.type('echo "<$(cat progress) $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES>"; exit\n')
    assert "<42 yen-gpu1 0>" in shell.end()
    assert f"srun --jobid={ada.show(job)['scheduler_id']} --overlap" in \
        ada.berth("shell", "--attach", job, "--print").stdout
    assert "owner" in lab.member("grace").refused("shell", "--attach", job)
    assert ada.show(job)["state"] == "running" and len(ada.json("ls")) == 1
    ada.berth("cancel", job)
    ada.finish(job)
    assert "only a running job" in ada.refused("shell", "--attach", job)
