"""Reads README.md and docs/*.md: their examples, links, and what they say of commands."""
import functools
import re
from collections import namedtuple

from lab import BIN, ROOT, run

Example = namedtuple("Example", "command output")
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


class Page:
    def __init__(self, path, text=None):
        self.path, self.name, self.text = path, path.stem, text or path.read_text()
        self.prose = FENCE.sub("", self.text)

    def fenced(self):
        """Pairs of a language and a text."""
        return FENCE.findall(self.text)

    def examples(self):
        """Each indented line is a command, but in a block that starts with `$ ` only such lines."""
        found = []
        for block in re.findall(r"(?<=\n\n)(?: {4,}\S.*\n+)+", self.prose):
            if "─" in block:  # a diagram
                continue
            lines = [line.strip() for line in block.replace("\\\n", "").splitlines() if line]
            for line in lines:
                if line.startswith("$ ") or not lines[0].startswith("$ "):
                    found.append(Example(re.sub(r"^\$ | +# .*", "", line), []))
                else:
                    found[-1].output.append(line)
        return found

    def mentions(self):
        return [" ".join(span.split()) for _, span in re.findall(r"(`+)(.+?)\1", self.prose, re.S)]

    def anchors(self):
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                for heading in re.findall(r"^#+ (.*)", self.prose, re.M)]

    def links(self):
        """Pairs of a file and an anchor, for those that stay within the project."""
        return [((self.path.parent / file).resolve() if file else self.path, anchor)
                for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", self.prose)]


PAGES = {path.stem: Page(path) for path in
         [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]}


def check_links(page):
    for file, anchor in page.links():
        assert file.exists(), f"{page.name}: there is no {file}"
        assert not anchor or anchor in Page(file).anchors(), f"{page.name}: no {file}#{anchor}"


@functools.cache
def help_of(program, command=""):
    return run([BIN / program, *command.split(), "--help"]).stdout


def check_usage(text):
    """Holds each call of Berth's programs in TEXT against their --help."""
    for program, rest in re.findall(
            r"(?<![\w./-])(?<!-[ugo] )(berth(?:-agent|-server)?) ([^|&;)\"]*)", text):
        listed = help_of(program).split("\nExample:")[0]
        commands = re.findall(r"^  (\w+(?: [\w-]+)?)  ", listed, re.M)
        words = rest.split(" -- ")[0].split()
        command = max((name for name in commands if words[:len(name.split())] == name.split()),
                      key=len, default="")
        words = words[len(command.split()):]
        if not command or any(name.startswith(f"{command} ") for name in commands):
            assert not words or not re.match("[a-z]", words[0]), f"{text}: no command {words[0]}"
        if command in ("sbatch", "qsub"):  # which take another program's options
            continue
        options = re.findall(r"^  (?:(-\w), )?(--[\w-]+)", help_of(program, command), re.M)
        for flag in re.findall(r"(?<!\S)--?[a-z][\w-]*", " ".join(words).split(".sh ")[0]):
            assert flag in sum(options, ("--help", "--version")), f"{text}: no option {flag}"
