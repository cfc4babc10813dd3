"""Makes a job import its own copy of the project.

`pip install -e .` in a build, or in `berth prepare`, records the folder that it ran in. Berth
deletes the project's files there afterwards, and keeps what the install generated. This module
runs as Python starts, and turns each such record to the same place in the job's own folder.
"""
import os
import re
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder

# The folder of a build or of a job, and a path in it. (`typing` is slow to import.)
BERTH_PATH = (r"(/.*/(?:environments/[0-9a-f]{16}|jobs/\d+-[0-9a-f]{16}(?:/seat\.\d+)?)/work)"
              r"(/.*)?$")

own_folders: "dict[str, str]" = {}  # of the top-level packages that were installed as copies

# Pairs of a folder of the job's and one that it replaces. Of an installed copy only the extensions
# count, since its other modules are old code.
old_folders: "set[tuple[str, str]]" = set()
copies: "set[tuple[str, str]]" = set()


def own_path(path: str) -> "str | None":
    """The place in the job's folder that PATH stands for, if the job has that."""
    match = "/work" in path and "BERTH_JOB_DIR" in os.environ and re.match(BERTH_PATH, path)
    if not match:
        return None
    root = os.path.realpath(os.path.join(os.environ["BERTH_JOB_DIR"], "work"))
    own = root + (match.group(2) or "")
    if not (os.path.exists(own) or os.path.exists(own + ".py")):
        return None
    old_folders.add((root, match.group(1)))
    return own


def site_files(ending: str) -> "list[str]":
    sites = [each for each in sys.path if each.endswith("-packages") and os.path.isdir(each)]
    return [os.path.join(site, name)
            for site in sites for name in sorted(os.listdir(site)) if name.endswith(ending)]


def lines_of(path: str) -> "list[str]":
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read().splitlines()
    except OSError:
        return []


class OwnPackages:
    """Finds the job's copy of a package before the copy that was installed."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        return PathFinder.find_spec(name, [own_folders[name]]) if name in own_folders else None


class GeneratedModules:
    """Finds what only the install has, such as a compiled extension or a _version.py."""

    @staticmethod
    def find_spec(name: str, path: "list[str] | None" = None,
                  target: object = None) -> "ModuleSpec | None":
        def find_in(pairs: "set[tuple[str, str]]") -> "ModuleSpec | None":
            folders = [old + folder[len(own):] for folder in path or () for own, old in pairs
                       if folder.startswith(own + "/")]
            return PathFinder.find_spec(name, folders) if folders else None

        generated, copied = find_in(old_folders), find_in(copies)
        if generated and generated.has_location:
            return generated
        return copied if copied and isinstance(copied.loader, ExtensionFileLoader) else None


def add_to_path(folder: str, before: "str | None" = None) -> None:
    if folder not in sys.path:
        sys.path.insert(sys.path.index(before) if before in sys.path else len(sys.path), folder)


def prefer_to_copy(project: str, info: str) -> None:
    """Has the packages of the distribution with the folder INFO come from PROJECT instead."""
    for top in {re.split("[/,]", line)[0] for line in lines_of(os.path.join(info, "RECORD"))}:
        for folder in project, os.path.join(project, "src"):
            if re.fullmatch(r"\w+(\.py)?", top) and os.path.exists(os.path.join(folder, top)):
                own_folders[top.split(".")[0]] = folder
                copies.add((folder, os.path.dirname(info)))
    if own_folders and OwnPackages not in sys.meta_path:
        sys.meta_path.insert(0, OwnPackages)


def plain_name(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def add_project(project: str) -> None:
    """For the project beside the environment's file. That file may not name it, or may name a
    release of it, as the output of `pip freeze` does."""
    lines = [line for name in ("pyproject.toml", "setup.py", "setup.cfg")
             for line in lines_of(os.path.join(project, name))]
    if not lines:
        return
    if os.path.isdir(os.path.join(project, "src")):
        add_to_path(os.path.join(project, "src"), before=os.path.dirname(__file__))
    else:
        add_to_path(project)
    names = map(plain_name, re.findall(r"""\bname *= *["']?([\w.-]+)""", "\n".join(lines)))
    starts = tuple(f"{name}-" for name in names)
    for info in site_files(".dist-info"):
        if os.path.basename(info).lower().startswith(starts):
            prefer_to_copy(project, info)


def redirect() -> None:
    """For editable installs, and the project of a built environment."""
    for line in [line for path in site_files(".pth") for line in lines_of(path)]:
        own = own_path(line)
        if own:
            add_to_path(own, before=line)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable___"):  # setuptools maps each package to its folder
            for package, folder in getattr(module, "MAPPING", {}).items():
                module.MAPPING[package] = own_path(folder) or folder
            for folders in getattr(module, "NAMESPACES", {}).values():
                folders[:] = [own_path(folder) or folder for folder in folders]
    if "BERTH_PROJECT_DIR" in os.environ:
        add_project(os.path.realpath(os.environ["BERTH_PROJECT_DIR"]))
    if GeneratedModules not in sys.meta_path:
        sys.meta_path.append(GeneratedModules)


def redirect_copies() -> None:
    """For `pip install .` without -e, which records the folder that it copied from."""
    for info in site_files(".dist-info"):
        origin = "".join(lines_of(os.path.join(info, "direct_url.json")))
        url = re.search(r'"file://([^"]*)"', origin) if '"dir_info"' in origin else None
        project = url and own_path(url.group(1))
        if project:
            prefer_to_copy(project, info)
