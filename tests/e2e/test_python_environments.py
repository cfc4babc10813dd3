"""Environments with the real Python, pip, uv and Apptainer, and whose code a job imports."""
import os
import shutil

import pytest

from accounts import agents_of_other_accounts
from channels import MICROMAMBA, UV, needs_tools, wheel
from lab import ROOT, run, write
from sites import Sites
from terminal import Terminal

pytestmark = needs_tools

APPTAINER = ROOT / "build/apptainer"
PYPROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "mine"
version = "0.1"
requires-python = ">=3.9"
dependencies = ["needed"]
[project.scripts]
mine-train = "mine:main"
"""
# As setuptools-scm and a compiler do, this writes a module that the project's folder lacks.
SETUP = """
import pathlib, setuptools
next(pathlib.Path().glob("**/mine/__init__.py")).with_name("_made.py").write_text("made = 'made'")
setuptools.setup()
"""


def write_code(package, edition):
    write(package / "__init__.py", "import needed\nfrom ._made import made\n"
          f"def main():\n    print({edition!r}, needed.version, made)\n")


def write_project(member, channels, layout):
    channels.add_setuptools()
    channels.add_wheel("needed", "1.0")
    write(member.project / "pyproject.toml", PYPROJECT)
    write(member.project / "setup.py", SETUP)
    write(member.project / "scripts/train.py", "import mine\nmine.main()\n")
    write_code(member.project / layout / "mine", "first")
    return member.project / layout / "mine"


def lock(member, channels):
    run([UV, "lock", "--python", UV.with_name("python"),
         "--default-index", f"{channels.url}/simple"],
        cwd=member.project, env={"HOME": str(member.home), "PATH": os.environ["PATH"]})
    (member.project / "pyproject.toml").write_text(
        f'{PYPROJECT}[[tool.uv.index]]\nurl = "{channels.url}/simple"\ndefault = true\n')


@pytest.mark.parametrize("file, text, layout", [
    ("environment.yml", "dependencies:\n- python=3.12\n- pip\n- pip:\n  - -e .\n", "src"),
    ("requirements.txt", ".\n", "."),
    ("uv.lock", None, "src"),
])
def test_each_job_imports_its_own_copy_of_the_project(ada, desk, channels, file, text, layout):
    package = write_project(ada, channels, layout)
    if text:
        write(ada.project / file, text)
    else:
        lock(ada, channels)
    channels.add_wheel("needed", "2.0")
    version = "2.0" if text else "1.0"
    assert ada.berth("run", "--env", file, "--", "mine-train").stdout == f"first {version} made\n"

    write_code(package, "second")
    runner = "python" if text else "uv run"
    done = ada.berth("run", "--env", file, "--", "sh", "-c",
                     f"mine-train; cd scripts; PYTHONPATH=/nowhere {runner} train.py")
    assert done.stdout == f"second {version} made\n" * 2
    build, = ada.json("env ls")
    assert run(["grep", "-rlF", "print('first'", build["folder"]], status=1).stdout == ""
    assert f"needed=={version}" in ada.show(2)["environment"]["packages"]

    write(package / "kernel.cu", "")  # an extension is compiled by the build
    ada.submit("--env", file, "--hold", "--", "true")
    assert ada.show(3)["environment"]["digest"] != build["digest"]


def test_the_project_wins_over_its_release_and_its_scripts_are_the_jobs_own(ada, desk, channels):
    """`conda env export` lists an editable project as if it came from an index."""
    channels.add_setuptools()
    channels.add_wheel("mine", "0.1", {"mine/__init__.py": "edition = 'released'\n"})
    write(ada.project / "setup.py", "import setuptools\n"
          "setuptools.setup(name='mine', packages=['mine'], scripts=['bin/mine-train'])\n")
    write(ada.project / "mine/__init__.py", "edition = 'own'\n")
    script = "#!/usr/bin/env python\nimport mine\nprint({}, mine.edition)\n".format
    write(ada.project / "bin/mine-train", script(1), True)
    write(ada.project / "listed.txt", "mine==0.1\n")
    assert ada.berth("run", "--env", "listed.txt", "--", "bin/mine-train").stdout == "1 own\n"

    write(ada.project / "requirements.txt", "-e .\n")
    ada.berth("env", "build", "requirements.txt")
    write(ada.project / "bin/mine-train", script(2), True)
    assert ada.berth("run", "--env", "requirements.txt", "--", "mine-train").stdout == "2 own\n"
    assert len(ada.json("env ls")) == 2


def test_uv_looks_in_the_indexes_that_pip_would(ada, desk, channels):
    other = f"{channels.url}/simple/cu118"
    channels.add_wheel("torch", "2.0")
    for folder, (name, data) in {
            "cu118/torch": wheel("torch", "2.0", {"torch.py": "version = 'cu118'\n"}),
            "private/ours": wheel("ours", "1")}.items():
        channels.files[f"/simple/{folder}/{name}"] = data
    with open(ada.home / ".config/pip/pip.conf", "a") as settings:
        settings.write(f"extra-index-url = {channels.url}/simple/private\n")
    write(ada.project / "base.txt", f"--index-url {other}\ntorch\n")
    write(ada.project / "requirements.txt", "-r base.txt\nours\n")
    assert ada.berth("run", "--env", "requirements.txt", "--", "python", "-c",
                     "import ours, torch; print(torch.version)").stdout == "cu118\n"


def commit(library, version):
    write(library / "pyproject.toml",
          PYPROJECT.split("[project]")[0] + '[project]\nname = "moving"\nversion = "1"\n')
    write(library / "moving.py", f"version = {version!r}\n")
    run(["sh", "-ec", "git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm c"],
        cwd=library)


def test_an_editable_package_from_git_has_the_same_commit_on_a_second_cluster(lab, ada, desk,
                                                                              channels):
    channels.add_setuptools()
    lab.agent("annex")
    write(ada.project / "environment.yml", "dependencies:\n- python=3.12\n- pip\n- pip:\n"
          f"  - -e git+file://{ada.home}/library#egg=moving\n")
    for cluster, version in ("desk", "old"), ("annex", "new"):
        commit(ada.home / "library", version)
        assert ada.berth("run", "--env", "environment.yml", "--cluster", cluster, "--", "python",
                         "-c", "import moving; print(moving.version)").stdout == "old\n"


def test_requirements_get_the_same_versions_and_commits_on_a_second_cluster(lab, ada, desk,
                                                                            channels):
    library = ada.home / "library"
    channels.add_wheel("needed", "1.0")
    channels.add_setuptools()
    commit(library, "old")
    name, data = wheel("local", "3")
    write(ada.project / "wheels" / name, data)
    write(ada.project / ".gitignore", "wheels/\n")
    write(ada.project / "requirements/base.txt", "\ufeffneeded\r\n")
    write(ada.project / "requirements.txt", "-r requirements/base.txt\n--find-links wheels\nlocal\n"
          f"moving @ git+file://{library}\n")
    write(ada.project / "pyproject.toml", '[project]\nname = "mine"\nversion = "1"\n')
    write(ada.project / "src/mine.py", "version = 'own'\n")  # nothing installs it
    write(ada.home / ".local/lib/python3.12/site-packages/needed.py", "version = 'stray'\n")
    show = ["--", "python", "-c",
            "import needed as a, local as b, moving as c, mine as d\n"
            "print(a.version, b.version, c.version, d.version)"]
    assert ada.berth("run", "--env", "requirements.txt", *show).stdout == "1.0 3 old own\n"

    channels.add_wheel("needed", "2.0")
    commit(library, "new")
    lab.agent("annex")
    done = ada.berth("run", "--env", "requirements.txt", "--cluster", "annex", *show)
    assert done.stdout == "1.0 3 old own\n"
    assert ada.show(1)["environment"] == ada.show(2)["environment"]


def test_a_build_gets_the_jobs_secrets_and_its_log_does_not_show_them(lab, ada, desk, channels):
    channels.add_package("loud", "1", files={
        "bin/.loud-post-link.sh": 'echo "got $INDEX_TOKEN" >&2; exit 1\n'})
    write(ada.project / "environment.yml",
          "channels: [lab]\ndependencies: [loud, {pip: [nothing]}]\n")
    done = ada.berth("env", "build", "environment.yml", "--secret", "INDEX_TOKEN", status=1,
                     env={"INDEX_TOKEN": "hunter2-hunter2"})
    assert "got ***************" in done.stdout
    assert "hunter2" not in done.stdout + done.stderr
    assert not list(desk.work.glob("environments/*/secrets.sh"))


@pytest.mark.parametrize("how, layout", [("-e", "src"), ("-e", "."), ("", "src")])
def test_after_prepare_has_installed_the_project_each_job_imports_its_own_copy(ada, desk, channels,
                                                                               how, layout):
    package = write_project(ada, channels, layout)
    venv = ada.home / "venv"
    run([UV, "venv", "--python", UV.with_name("python"), venv], env={"HOME": str(ada.home)})
    write(package / "deleted.py", "")
    ada.berth("prepare", "--", UV.with_name("pip"), "--python", venv / "bin/python", "install",
              *how.split(), ".")
    write_code(package, "second")
    (package / "deleted.py").unlink()
    for command in "run", "prepare":
        done = ada.berth(command, "--", "sh", "-c",
                         f"{venv}/bin/mine-train; {venv}/bin/python scripts/train.py")
        assert done.stdout == "second 1.0 made\n" * 2
    assert "No module named 'mine.deleted'" in ada.berth(
        "run", "--", venv / "bin/python", "-c", "import mine.deleted", status=1).stdout


def test_without_micromamba_a_build_says_how_to_get_it(lab, ada, desk, channels):
    write(ada.home / ".bash_profile", "PATH=/usr/bin:/bin\n")
    if os.path.dirname(MICROMAMBA) in ("/usr/bin", "/bin"):
        pytest.skip("micromamba cannot be hidden")
    write(ada.project / "environment.yml", "dependencies: [python]\n")
    assert "`berth connect` brings it" in ada.berth("run", "--env", "environment.yml", "--", "true",
                                                    status=1).stderr


@pytest.fixture
def image(lab, ada):
    """Apptainer runs only as an ordinary user here, and only an unpacked image."""
    if os.geteuid() != 0 or not APPTAINER.exists():
        pytest.skip("it needs root")
    tools = lab.dir / "apptainer"
    run(["cp", "-a", APPTAINER, tools])
    root = lab.dir / "root"
    write(root / "usr/local/bin/train", "#!/bin/sh\necho inside $(cat /edition) $*\n", True)
    write(root / "edition", "7\n")
    (root / "bin").mkdir()
    for name in "sh", "cat", "ls":
        shutil.copy("/bin/busybox", root / "bin" / name)
    image = ada.home / "images/torch.sif"
    image.parent.mkdir()
    run([tools / "bin/apptainer", "build", image, root],
        env={"PATH": f"{tools}/bin:{os.environ['PATH']}", "HOME": str(ada.home)})
    return image


def test_a_job_runs_in_an_image_that_is_copied_once(lab, ada, yen, image):
    agent, = agents_of_other_accounts(lab, [yen])
    write(agent.dir.parent / ".bash_profile", f"PATH={lab.dir}/apptainer/bin:$PATH\n")

    write(ada.project / "input", "own file\n")
    done = ada.berth("run", "--env", image, "--", "sh", "-c", "train; cat input; ls -AR .")
    assert done.stdout.startswith("inside 7\nown file\n") and ".sif" not in done.stdout

    shutil.copy(image, ada.project)
    write(ada.project / "job.sh", "#!/bin/bash\n#SBATCH -n 2\nsrun train twice\n")
    assert ada.berth("run", "--env", "torch.sif", "job.sh").stdout == \
        "berth: it calls srun, so only its programs run in the image\n" + "inside 7 twice\n" * 2
    write(ada.project / "job.sh", "#!/bin/sh\necho the attention module\ncat /edition\n")
    assert ada.berth("run", "--env", "torch.sif", "job.sh").stdout == "the attention module\n7\n"
    assert [each["state"] for each in ada.json("env ls")] == ["ready"]


def test_a_shell_opens_in_its_image(lab, yen, image):
    with Sites(lab) as sites:
        grace, account = sites.laptop("grace"), sites.account(yen)
        profile = account.home / ".bash_profile"
        write(profile, f"PATH={lab.dir}/apptainer/bin:$PATH\n{profile.read_text()}")
        grace.connect(account)
        shell = Terminal(grace, "shell", "--env", image, "--ssh", account.destination)
        shell.expect("opening a shell")
        grace.reaches(1, "running")
        shell.type("train; exit\n").expect("inside 7").end()
