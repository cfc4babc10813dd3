"""Completion in real shells, and the manual pages, as `cmake --install` leaves them."""
import json
import re
import shlex
import socket

import pytest

from lab import BIN, run, scratch_folder, write
from terminal import Terminal

# What is typed before a Tab, and what that adds.
COMPLETED = [
    ("berth subm", "it"), ("berth cred", "its"), ("berth credits gra", "nt"),
    ("berth webh", "ook"), ("berth help user dis", "able"), ("berth --vers", "ion"),
    ("berth submit --dry", "-run"), ("berth ls --js", "on"), ("berth submit tra", "in.sh"),
    ("berth submit --option a:b=c --name 'x y' --dry", "-run"),
    ("berth submit train.sh --dry", ""), ("berth submit -- python tra", "in.sh"),
    ("berth submit --name tra", ""), ("berth submit two", r"\ words.sh"),
    ("berth submit --cluster de", "sk"), ("berth submit --cluster=de", "sk"),
    ("berth submit --cluster yen,de", "sk"), ("berth credits grant de", "sk"),
    ("berth cancel ", "2"), ("berth logs -f 1", ""), ("berth get 1 tr", "ials/"),
    ("berth history --user adm", "in"), ("berth user add adm", ""),
    ("berth-agent jo", "in"), ("berth-agent superv", ""), ("berth-agent check --dir=tr", "ials/"),
    ("berth-server --lis", "ten"), ("berth-server --cert=tra", "in.sh"),
    ("berth-server inv", "ite"),
]


@pytest.fixture(scope="module")
def prefix():
    with scratch_folder() as folder:
        run(["cmake", "--install", BIN.parent, "--prefix", folder])
        yield folder


def press_tab(member, env, setup, *shell):
    """Types each line and a Tab, and then has the shell say what the line has become."""
    terminal = Terminal(member, *shell[1:], program=shell[0], env=env, columns=200)
    terminal.type(f"{setup}; PS1=ready$((6 * 7))\n").expect("ready42")
    for number, (typed, _) in enumerate(COMPLETED):
        terminal.type(f"{typed}\t \x01printf '<%s>' $((1000 + {number})) \x05 $((6 * 7))\n")
        terminal.expect(f"<{1000 + number}>")
    shown = terminal.type("exit\n").end()
    return [words.split("><") for words in re.findall(r"<1\d\d\d><(.*)><42>", shown)]


def ask_fish(member, env):
    script = "for line in $argv; complete --do-complete $line; echo .; end"
    shown = run(["fish", "-c", script, *(typed for typed, _ in COMPLETED)],
                env=dict(member.env, **env), cwd=member.project)
    assert shown.stderr == ""
    lines = []
    for (typed, _), answer in zip(COMPLETED, shown.stdout.split(".\n")):
        *earlier, last = shlex.split(typed + "_")
        found = [line.split("\t")[0] for line in answer.splitlines()]
        lines.append([*earlier, *(found or [last[:-1]])])
    return lines


def test_a_tab_completes_commands_flags_files_and_what_the_server_knows(prefix, lab, ada):
    lab.joined_agent("desk")
    ada.berth("cancel", ada.shell("true"))
    ada.shell("true", "--name", "$(touch run): `touch run`")
    for name in "train.sh", "two words.sh", "trials/one":
        write(ada.project / name, "")
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "XDG_DATA_DIRS": f"{prefix}/share:/usr/share",
           "TERM": "xterm"}
    wanted = [shlex.split(typed + added) for typed, added in COMPLETED]

    bash = press_tab(ada, env, ". /usr/share/bash-completion/bash_completion", "bash", "--norc")
    assert bash == wanted
    assert ask_fish(ada, env) == wanted
    zsh = press_tab(ada, env, f"fpath+={prefix}/share/zsh/site-functions; bindkey -e; "
                    "autoload compinit; compinit -uD; unsetopt auto_remove_slash", "zsh", "-f")
    assert zsh == wanted
    assert not (ada.project / "run").exists()
    assert ada.berth("--complete", "show", "").stdout.splitlines() == [
        "words", "2\t$(touch run): `touch run`", "1\tsh"]

    with socket.create_server(("127.0.0.1", 0)) as silent:
        login = ada.login_file.read_text()
        url = f"https://127.0.0.1:{silent.getsockname()[1]}"
        ada.login_file.write_text(json.dumps(dict(json.loads(login), url=url)))
        done = run([ada.program, "--complete", "show", ""], env=ada.env, timeout=9)  # a call has 10
    assert done.stdout + done.stderr == ""
    ada.login_file.unlink()
    done = ada.berth("--complete", "show", "")
    assert done.stdout + done.stderr == "words\n"


@pytest.mark.parametrize("program", ["berth", "berth-agent", "berth-server"])
def test_the_manual_page_has_all_that_the_help_has(prefix, program):
    shown = run(["man", "--warnings=w", program],
                env={"PATH": f"{prefix}/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "MANWIDTH": "200"})
    assert shown.stderr == "" and f"{program} - " in shown.stdout
    overview = run([BIN / program, "--help"]).stdout
    headings = [title.upper() for title in re.findall(r"^(.*):\n  [a-z]", overview, re.M)[:-1]]
    assert re.findall(r"^[A-Z ]+$", shown.stdout, re.M)[2:-2] == headings
    page = re.sub("|".join(f"\n{heading}" for heading in headings), "", shown.stdout)
    sections = [" ".join(part.split()) for part in re.split(r"\n   (?=berth)", page)[1:]]
    commands = re.findall(r"^  (\w[\w-]*(?: [\w-]+)*)(?:  |$)",
                          overview.split("Example:")[0], re.M)
    commands = [""] * ("Options:" in overview) + commands
    assert len(sections) == len(commands)
    for command, section in zip(commands, sections):
        text = run([BIN / program, *command.split(), "--help"]).stdout
        text = re.sub(r"Usage:|Options:|Commands:.*?\n\n", "", text, flags=re.S)
        if "Its options are those of" in section:
            assert re.sub(r"Its options are .*?\. | EXIT STATUS.*", "", section) == " ".join(
                re.sub(r"(\n[\w ]+:)?\n  -.*?\n(?=\n)", "", text, flags=re.S).split())
        else:
            assert section.split(" EXIT STATUS")[0] == " ".join(text.split())
