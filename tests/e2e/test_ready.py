"""A new member's way from a laptop that has only `berth` to a job on each of three clusters."""
from channels import needs_tools
from lab import run, write
from sites import Sites

# On a compute node, a login shell starts again in a network namespace of its own.
NO_NETWORK = """[ -z "$SLURMD_NODENAME" ] ||
    exec unshare --map-current-user --net bash -c "$BASH_EXECUTION_STRING" "$0" "$@"
"""
TRAIN = """import getpass, os, pathlib, socket, model, needed
assert socket.socket().connect_ex(("127.0.0.1", {port})) != 0, "it has network"
data = pathlib.Path(os.environ["BERTH_DATA_DIGITS"], "labels")
assert not os.access(data, os.W_OK)
print(os.environ["BERTH_CLUSTER"], getpass.getuser(), needed.version, model.fit(data.read_text()))
"""


@needs_tools
def test_a_project_runs_on_three_clusters_with_its_environment_and_data(lab, channels, jeanzay, yen,
                                                                        marcc):
    channels.add_wheel("needed", "1.0")
    with Sites(lab) as sites:
        grace = sites.laptop("grace", micromamba=True, log_in=False)
        accounts = [sites.account(cluster) for cluster in (jeanzay, yen, marcc)]
        for account in accounts:
            profile = account.home / ".bash_profile"
            login = profile.read_text()
            channels.serve(account.home)
            write(profile, NO_NETWORK + login)
            run(["chown", "-R", f"{account.user}:", account.home])
        write(grace.project / "environment.yml",
              "dependencies:\n  - python=3.12\n  - pip\n  - pip: [needed]\n")
        write(grace.project / "pyproject.toml", '[project]\nname = "model"\nversion = "1"\n')
        write(grace.project / "src/model.py",
              "def fit(text):\n    return sum(map(int, text.split()))\n")
        write(grace.project / "train.py", TRAIN.format(port=channels.server.server_port))
        write(grace.project / "data/labels", "1 2 3\n")

        grace.berth("login", grace.invite)
        for account in accounts:
            assert "builds environments" in grace.connect(account)
        grace.berth("data", "push", "digits", "./data")
        train = ["--env", "environment.yml", "--data", "digits", "--", "python", "train.py"]
        first = grace.berth("run", *train).stdout.split()
        assert first[2:] == ["1.0", "6"]
        assert len(grace.json("env ls")) == 1

        channels.add_wheel("needed", "2.0")
        jobs = [grace.submit("--cluster", each.cluster.name, "--gpu", model, *train)
                for each, model in zip(accounts, ("v100", "a40", "p100"))]
        for account, job in zip(accounts, jobs):
            assert grace.finish(job, patience=180)["state"] == "succeeded", grace.log(job)
            assert grace.log(job) == f"{account.cluster.name} {account.user} 1.0 6\n"
            assert grace.show(job)["environment"] == grace.show(jobs[0])["environment"]
            assert account.node.logins() == 1
        builds = grace.json("env ls")
        assert [each["state"] for each in builds] == ["ready"] * 3
        for build in builds:
            assert "/lib/berth/micromamba " in open(
                f"{build['folder']}/software/prefix/conda-meta/history").read()
