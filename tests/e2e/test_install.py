"""The quick start, and the programs as they are installed."""
import os
import shutil

import pytest

from lab import ROOT, Lab, run, scratch_folder, write


@pytest.fixture
def checkout():
    """A copy of what a build needs."""
    with scratch_folder() as folder:
        shutil.copytree(ROOT, folder / "checkout", symlinks=True,
                        ignore=shutil.ignore_patterns(".git", "build", "tests"))
        yield folder / "checkout"


def test_the_quick_start_runs_a_job_twice_and_its_programs_need_no_checkout(checkout):
    home = checkout.parent / "home"
    env = {"PATH": os.environ["PATH"], "HOME": str(home)}
    before = sorted(checkout.rglob("*"))
    try:
        for job in 1, 2:
            shown = run([checkout / "deploy/quickstart"], env=env, timeout=600).stdout
            assert f"Hello from Berth job {job}" in shown and shown.count("succeeded") == job
    finally:
        run([checkout / "deploy/quickstart", "stop"], env=env)
    state = home / ".local/state/berth-quickstart"
    assert sorted(checkout.rglob("*")) == before
    assert not (state / "server/postgres/postmaster.pid").exists()
    assert "cannot reach" in run([state / "bin/berth", "ls"], 1, env=env).stderr

    shutil.rmtree(checkout)
    shutil.rmtree(state / "build")
    lab = Lab(checkout.parent, programs=(state / "programs/bin").rename(home / "anywhere"))
    try:
        lab.open().agent("desk")
        assert lab.ada.berth("run", "--", "echo", "alone").stdout == "alone\n"
    finally:
        lab.close()


def test_without_libpq_the_agent_and_the_cli_are_still_built(checkout):
    write(checkout / "pkg-config", executable=True,
          text='#!/bin/sh\ncase "$*" in *libpq* | *microhttpd*) exit 1; esac; pkg-config "$@"\n')
    run(["cmake", "-S", ".", "-B", "build", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None",
         f"-DPKG_CONFIG_EXECUTABLE={checkout}/pkg-config"], cwd=checkout)
    run(["cmake", "--build", "build"], cwd=checkout, timeout=600)
    run(["cmake", "--install", "build", "--prefix", "installed"], cwd=checkout)
    programs = sorted((checkout / "installed/bin").iterdir())
    assert [program.name for program in programs] == ["berth", "berth-agent"]
    for program in programs:
        needs = run(["readelf", "-d", program]).stdout
        assert "libcurl" in needs and "libpq" not in needs and "microhttpd" not in needs


def test_installing_packages_asks_before_it_uses_sudo(checkout):
    tools = checkout.parent / "tools"
    write(tools / "sudo", f'#!/bin/sh\necho "$@" >> {tools}/used\n', executable=True)
    checkout.parent.chmod(0o755)
    tools.chmod(0o777)
    command = f"echo $0 | {checkout}/deploy/install-packages no-such-package"
    options = {"env": {"PATH": f"{tools}:/usr/bin:/bin"}, "cwd": "/",
               **({"user": "nobody"} if os.getuid() == 0 else {})}
    assert "no-such-package" in run(["sh", "-c", command, "n"], 1, **options).stderr
    assert not (tools / "used").exists()
    run(["sh", "-c", command, "y"], **options)
    assert "install --no-install-recommends no-such-package" in (tools / "used").read_text()
