"""Each way to install Berth, and the main job on what it has installed."""
import contextlib
import os
import re
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

import test_main_job
from lab import BIN, PATIENCE, ROOT, run, scratch_folder, until, write
from sites import Sites
from test_access import make_certificate

PROGRAMS = ["berth", "berth-agent", "berth-server"]
VERSION = re.search(r"project\(berth VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
TARBALL = f"berth-{VERSION}-linux-x86_64.tar.gz"

# It has its own /run, so that nothing in it finds this machine's systemd. It ends with its input.
OVERLAY = """
    mount -t tmpfs changes "$1" && cd "$1" && mkdir upper work root &&
    mount -t overlay system -o lowerdir=/,upperdir=upper,workdir=work root &&
    for shared in /dev /proc /tmp; do mount --rbind $shared root$shared || exit; done &&
    mount -t tmpfs run root/run && test -x root/usr/bin/dpkg -a -d root/var/lib/dpkg &&
    { test ! -d "root$2" || mount -t tmpfs hidden "root$2"; } && echo ready && exec cat
"""


class System:
    """This machine's files, less the checkout, with all changes but those to /tmp thrown away."""

    def __init__(self, pid, root):
        self.root = Path(f"/proc/{pid}/root{root}")
        self.enter = ["nsenter", f"--target={pid}", "--mount", "chroot", str(root)]

    def run(self, *argv, status=0):
        return run([*self.enter, *argv], status, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})


@contextlib.contextmanager
def throwaway_system():
    if os.geteuid() != 0:
        pytest.skip("only root can mount an overlay of the system")
    with scratch_folder() as folder, subprocess.Popen(
            ["unshare", "--mount", "--propagation=private", "sh", "-c", OVERLAY, "-", folder, ROOT],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        if holder.stdout.readline() != "ready\n":
            pytest.skip("cannot mount an overlay of the system")
        yield System(holder.pid, folder / "root")


@pytest.fixture
def main_job(jeanzay, yen, slurm):
    def on(lab):
        test_main_job.test_a_job_runs_where_gpus_are_free_is_charged_and_is_in_the_history(
            lab, lab.ada, jeanzay, yen, slurm, "jeanzay", "yen")
    return on


@pytest.fixture
def checkout():
    """A clone of the working tree, less what git ignores and the tests."""
    with scratch_folder() as folder:
        git = ["git", f"--git-dir={folder}/origin.git", f"--work-tree={ROOT}",
               "-c", "user.name=ada", "-c", "user.email=ada@example.org"]
        env = {"PATH": os.environ["PATH"]}
        for words in ["init"], ["add", ".", ":!tests"], ["commit", "-m", "All"]:
            run([*git, *words], env=env, cwd=ROOT)
        run(["git", "clone", f"file://{folder}/origin.git", folder / "my checkout"], env=env)
        yield folder / "my checkout"


def test_a_clone_s_quick_start_runs_twice_and_what_it_installed_runs_the_main_job(
        checkout, main_job, bare_lab):
    home = checkout.parent / "home"
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "CMAKE_BUILD_TYPE": "None"}  # is quick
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

    # Its first `berth connect` has the portable programs built. The real build has its own test.
    write(checkout / "deploy/build-portable", f'#!/bin/sh\nmkdir "$1" && touch "$1/{TARBALL}" &&'
          f' echo "$1/{TARBALL}"\n')
    for builds in True, False:
        said = run([state / "bin/berth", "connect", "yen"], 1, env=env).stderr
        assert ("Building the portable" in said) == builds and "cannot reach" in said
    assert (state / "programs/lib/berth" / TARBALL).exists()

    shutil.rmtree(checkout)
    shutil.rmtree(state / "build")
    bare_lab.bin = (state / "programs/bin").rename(bare_lab.dir / "anywhere")
    for program in PROGRAMS:
        assert run([bare_lab.bin / program, "--version"]).stdout == f"{program} {VERSION}\n"
    main_job(bare_lab.open())


@pytest.fixture
def system():
    with throwaway_system() as system:
        yield system


def start_as_the_unit_does(lab, system):
    """With its user and its command, and until it says that it is ready; not with its sandbox."""
    unit = dict(re.findall(r"^(\w+)=(.*)", system.run(
        "cat", "/lib/systemd/system/berth-server.service").stdout, re.M))
    server = lab.server = lab.new_server()
    server.dir = system.root / "var/lib" / unit["StateDirectory"]
    server.authority = server.dir / "authority.crt"
    settings = unit["EnvironmentFile"].lstrip("-")
    with open(system.root / settings.lstrip("/"), "a") as file:
        file.write(f'BERTH_SERVER_OPTIONS="--listen 127.0.0.1:{server.port}"\n')
    server.argv = [*system.enter, "setpriv", "--reuid", unit["User"], "--regid", unit["User"],
                   "--init-groups", "sh", "-c", f". {settings}; exec {unit['ExecStart']}"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{lab.dir}")
        systemd.settimeout(PATIENCE)
        server.env = dict(lab.env, NOTIFY_SOCKET=f"@{lab.dir}")
        server.spawn()
        assert systemd.recv(100) == b"READY=1"
    assert server.request("GET", "/healthz")[0] == 200
    return server


def test_the_packages_run_the_main_job_and_a_purge_keeps_the_lab(system, main_job, bare_lab):
    lab = bare_lab
    has_tarball = (ROOT / "build/portable" / TARBALL).exists()
    said = run(["cpack", "-B", lab.dir / "packages"], cwd=BIN.parent, umask=0o077,
               timeout=600).stderr
    packages = sorted((lab.dir / "packages").glob("*.deb"))
    system.run("rm", "-f", "/var/lib/man-db/auto-update")  # which would index every manual
    system.run("dpkg", "--install", *packages)
    is_packed = (system.root / "usr/lib/berth" / TARBALL).exists()
    assert is_packed >= has_tarball and is_packed != ("lacks the portable programs" in said)
    for program in PROGRAMS:
        needs = system.run("dpkg-query", "-Wf", "${Depends}", program).stdout
        assert "libcurl4" in needs and "libarchive13" in needs
        assert ("postgresql" in needs) == ("libpq5" in needs) == (program == "berth-server")
        for file in (f"man/man1/{program}.1.gz", f"bash-completion/completions/{program}",
                     f"zsh/vendor-completions/_{program}",
                     f"fish/vendor_completions.d/{program}.fish"):
            assert (system.root / "usr/share" / file).stat().st_mode & 0o777 == 0o644
        command = shlex.join(system.enter) + f' env -C "$PWD" /usr/bin/{program} "$@"'
        lab.bin = write(lab.dir / "bin" / program, f"#!/bin/sh\nexec {command}\n", True).parent

    unit = "/lib/systemd/system/berth-server.service"
    never_removed = system.run("apt-config", "dump", "APT::NeverAutoRemove").stdout
    assert '"^postgresql-[0-9]+$"' in never_removed
    assert system.run("systemctl", "is-enabled", "berth-server").stdout == "enabled\n"
    assert "berth" not in system.run("systemd-analyze", "verify", unit).stderr
    system.run("systemd-analyze", "security", "--offline=true", "--threshold=15", unit)

    server = start_as_the_unit_does(lab, system)
    lab.admin = lab.log_in(server)
    lab.ada = lab.member("ada")
    main_job(lab)

    lab.close()
    lab.agents.clear()
    kept = sorted(server.dir.rglob("*"))
    assert "stays in /var/lib/berth" in system.run("dpkg", "--purge", *PROGRAMS).stdout
    assert sorted(server.dir.rglob("*")) == kept and server.dir / "authority.key" in kept
    assert system.run("find", "/usr/bin", "/etc", "-name", "berth*").stdout == ""


def files_mapped_by(pid):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return {line[line.index("/"):] for line in lines if ".so" in line}


@pytest.mark.skipif(not any(map(shutil.which, ["micromamba", "mamba", "conda"])),
                    reason="the portable build needs micromamba, mamba or conda")
def test_the_portable_tarball_runs_the_main_job_on_glibc_2_17(main_job, bare_lab):
    lab = bare_lab
    folder = lab.dir / "portable" if " " in str(ROOT) else ROOT / "build/portable"
    tools = folder / "conda-forge"
    tarball = run([ROOT / "deploy/build-portable", folder], timeout=1200).stdout.strip()
    run(["tar", "-xf", tarball], cwd=lab.dir)
    tree = (lab.dir / f"berth-{VERSION}").rename(lab.dir / "my berth")
    programs, libraries = sorted(tree.glob("bin/*")), sorted(tree.glob("lib/berth/*"))
    assert [program.name for program in programs] == ["berth", "berth-agent"]
    assert "Permission" in (tree / "share/licenses/libcurl/COPYING").read_text()
    assert (tree / "share/licenses/micromamba/mamba").is_dir()
    assert run([tree / "lib/berth/micromamba", "--version"], env={}).stdout.startswith("2.")
    for file in programs + libraries:
        assert bytes(ROOT) not in file.read_bytes(), file
    versions = re.findall(r"GLIBC_2\.(\d+)", run(["readelf", "-V", *programs, *libraries]).stdout)
    assert max(map(int, versions)) == 17

    # A module's or an environment's libraries do not take the place of its own.
    others = write(lab.dir / "others/libcurl.so.4", "not a library").parent
    run([programs[0], "--version"], env={"LD_LIBRARY_PATH": str(others)})

    # From here on the programs differ from the tarball's only in the loader that they name.
    glibc = tools / "x86_64-conda-linux-gnu/sysroot/lib64"
    for library in glibc.glob("lib*.so.*"):
        (tree / "lib/berth" / library.name).symlink_to(library)
    run([tools / "bin/patchelf", "--set-interpreter", glibc / "ld-2.17.so", *programs])
    (tree / "bin/berth-server").symlink_to(BIN / "berth-server")
    lab.bin = tree / "bin"
    main_job(lab.open())
    mapped = files_mapped_by(lab.agents[0].process.pid)
    assert {f"{glibc}/ld-2.17.so", f"{glibc}/libc-2.17.so"} <= mapped
    assert all(path.startswith((str(glibc), str(tree))) for path in mapped), mapped

    desk = lab.joined_agent("desk")
    desk.command("start")
    until(desk.is_online)
    write(lab.ada.project / "données.txt", "é\n")
    job = lab.ada.shell("cat données.txt; env", "--cluster", "desk")
    assert lab.ada.finish(job)["state"] == "succeeded"
    log = lab.ada.log(job)
    assert log.startswith("é\n") and "LD_" not in log and "my berth" not in log

    if os.geteuid() == 0:
        check_that_it_copies_itself_to_another_account(lab, tarball)
        check_that_it_finds_the_system_s_authorities(lab, tarball)


def check_that_it_copies_itself_to_another_account(lab, tarball):
    with Sites(lab) as sites:
        alan, account = sites.laptop("alan", tarball=tarball), sites.account("gpubox")
        alan.connect(account, "--scheduler", "local")
        assert alan.berth("run", "--", "id", "-un").stdout.endswith(f"{account.user}\n")
        run(["diff", "-r", "-x", ".checksums", alan.tree, account.running_programs()])


def check_that_it_finds_the_system_s_authorities(lab, tarball):
    authority, authority_key = make_certificate(lab.dir, "root")
    leaf, key = make_certificate(lab.dir, "leaf", "-CA", authority, "-CAkey", authority_key)
    lab.server.stop()
    server = lab.new_server("--cert", leaf, "--key", key)
    server.authority = authority
    server.start()
    run(["tar", "-xf", tarball], cwd=lab.dir)
    berth = lab.dir / f"berth-{VERSION}/bin/berth"
    with throwaway_system() as system:
        def log_in(status):
            invite = run([BIN / "berth-server", "invite", "ada", "--dir", server.dir]).stdout
            done = system.run("env", f"HOME={lab.dir}", berth, "login", invite, status=status)
            return done.stderr

        system.run("rm", "-rf", "/etc/pki")
        assert "is not the lab's" in log_in(1)
        for bundle in "etc/ssl/certs/ca-certificates.crt", "etc/pki/tls/certs/ca-bundle.crt":
            write(system.root / bundle, authority.read_text())
            log_in(0)
            (system.root / bundle).unlink()
        assert "/etc/ssl/certs/ca-certificates.crt" in log_in(1)


def test_the_portable_build_says_what_it_lacks_and_leaves_other_files_alone():
    with scratch_folder() as folder:
        for tool in "dirname realpath sed uname mkdir ls touch cat head".split():
            (folder / tool).symlink_to(shutil.which(tool))

        def refusal(path):
            return run([ROOT / "deploy/build-portable", path], 1, env={"PATH": str(folder)}).stderr

        assert "needs micromamba, mamba or conda" in refusal(folder / "new")
        assert "has other files" in refusal(folder)
        assert "plainer path" in refusal(folder / "a b")


def test_without_libpq_the_agent_and_the_cli_are_still_built():
    with scratch_folder() as folder:
        write(folder / "pkg-config", executable=True,
              text='#!/bin/sh\ncase "$*" in *libpq* | *microhttpd*) exit 1; esac; pkg-config "$@"')
        run(["cmake", "-S", ROOT, "-B", folder, "-G", "Ninja",
             f"-DPKG_CONFIG_EXECUTABLE={folder}/pkg-config"])
        commands = run(["ninja", "-C", folder, "-t", "commands"]).stdout
    assert sorted(re.findall(r"-o bin/(\S+)", commands)) == ["berth", "berth-agent"]
    assert "libcurl" in commands and "libpq" not in commands and "microhttpd" not in commands


def test_installing_packages_asks_before_it_uses_sudo(checkout):
    tools = checkout.parent / "tools"
    write(tools / "sudo", f'#!/bin/sh\necho "$@" >> {tools}/used\n', executable=True)
    checkout.parent.chmod(0o755)
    tools.chmod(0o777)
    command = f"echo $0 | '{checkout}/deploy/install-packages' no-such-package"
    options = {"env": {"PATH": f"{tools}:/usr/bin:/bin"}, "cwd": "/",
               **({"user": "nobody"} if os.getuid() == 0 else {})}
    assert "no-such-package" in run(["sh", "-c", command, "n"], 1, **options).stderr
    assert not (tools / "used").exists()
    run(["sh", "-c", command, "y"], **options)
    assert "install --no-install-recommends no-such-package" in (tools / "used").read_text()
