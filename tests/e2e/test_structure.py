"""The code keeps the shape that docs/architecture.md describes, and none of it is dead.

These read the sources, and the symbols of the objects that the programs were linked from.
"""
import posixpath
import re
from collections import namedtuple
from fnmatch import fnmatchcase

import pytest

from lab import BIN, ROOT, run

PARTS = ["common", "cli", "agent", "server"]
PROGRAMS = {"cli/main.c": "berth", "agent/main.c": "berth-agent", "server/main.c": "berth-server"}

# The folders of each part, from the lowest. A folder includes only itself and those on earlier
# lines, so folders on one line do not know each other. The programs may include all of
# include/berth/, whose folders mirror those of common/, and never each other.
LAYERS = {
    "common": """
        base
        os
        model cmdline
        wire files
        batch net
    """,
    "cli": """
        output script spawn
        client
        files cmdline
        submit
        kaldi connect
        commands
    """,
    "agent": """
        config diagnose
        scheduler
        scheduler/pbs
        scheduler/slurm scheduler/pbspro scheduler/torque scheduler/local
        scheduler/backends
        balance preflight signed
        profile
        daemon
        files
        environment
        attempt
        journal
        loops setup
        commands
    """,
    "server": """
        core/credits
        core/model
        core/state
        core/placement
        core/text
        db objects curves
        store backup
        jobs http
        notify
        api loops
        api/agent api/member
        commands
    """,
}
HEIGHTS = {f"{part}/{folder}/": height for part, lines in LAYERS.items()
           for height, line in enumerate(lines.splitlines()) for folder in line.split()}

# The only files that may use each of these.
OWNERS = {
    "libpq": (r"PQ\w+", "server/db/*"),
    "SQL": (r"db_(exec|queue|script|rows?|int|texts?|bytes)", "server/db/* server/store/*"),
    "libmicrohttpd": (r"(MHD|gnutls)_\w+", "server/http/*"),
    "starting a program": (r"exec[lv]\w*|posix_spawn\w*|popen|system",
                           "common/os/process.c agent/daemon/service_job.c"  # those keep their pid
                           " agent/daemon/programs.c"),
    "sockets": (r"socket|bind|listen|accept4?|connect|getaddrinfo",
                "server/http/* server/commands/systemd.c"),
    "libcurl": (r"curl_\w+",
                "common/net/client.c server/notify/webhook.c server/objects/s3_client.c"),
    "libyaml": (r"yaml_\w+", "common/base/yaml_document.c"),
}

# These folders compute. All that they use, but for each other's files, is in this list.
PURE = ["server/core/", "cli/script/"]
PURE_FILES = """base/arena base/buf base/list base/error base/text base/utf8 base/units base/amounts
                base/record model/cause model/credits model/gpu model/offer model/rate model/spec
                model/tasks model/lines model/reference model/resources base/hostlist
                model/job_state model/environment model/data_set wire/environments wire/views
                wire/import wire/protocol batch/render""".split()
PURE_SYMBOLS = (r"clock_(format|add_months)|digest_of|(__)?(str|mem)\w+|(__)?v?snprintf(_chk)?"
                r"|qsort|__ctype_\w+")
FROM_THE_COMPILER = r"_GLOBAL_OFFSET_TABLE_|__(stack_chk|asan|ubsan|tsan|odr_asan)[_.].*|__\w+ti3"

Symbols = namedtuple("Symbols", "defined used")


def sources(pattern):
    return sorted(path.relative_to(ROOT).as_posix()
                  for part in [*PARTS, "include"] for path in (ROOT / part).rglob(pattern))


def folder_of(path):
    return posixpath.dirname(path) + "/"


def part_of(path):
    return path.split("/")[0]


def code_of(path):
    return re.sub(r"/\*.*?\*/", "", (ROOT / path).read_text(), flags=re.S)


def object_of(source):
    target = PROGRAMS.get(source, part_of(source))
    return f"{BIN.parent}/CMakeFiles/{target}.dir/{source}.o"


@pytest.fixture(scope="module")
def symbols():
    """The global symbols of each source file."""
    found = {object_of(source): Symbols(set(), set()) for source in sources("*.c")}
    for line in run(["nm", "-APg", *found]).stdout.splitlines():
        path, rest = line.rsplit(": ", 1)
        name, kind = rest.split()[:2]
        if not re.fullmatch(FROM_THE_COMPILER, name):
            (found[path].used if kind in "Uw" else found[path].defined).add(name)
    return {source: found[object_of(source)] for source in sources("*.c")}


def mirrored(path):
    return path.replace("include/berth/", "common/")


def may_include(source, header):
    source, header = mirrored(source), mirrored(header)
    if part_of(header) != part_of(source):
        return part_of(header) == "common"
    return (source in PROGRAMS or folder_of(header) == folder_of(source)
            or HEIGHTS[folder_of(header)] < HEIGHTS[folder_of(source)])


def test_each_source_file_but_main_is_in_a_layer():
    assert {folder_of(mirrored(source)) for source in sources("*.[ch]")
            if source not in PROGRAMS} == set(HEIGHTS)


def test_a_folder_includes_only_those_below_it():
    wrong = []
    for source in sources("*.[ch]"):
        for name in re.findall(r'^#include "(.*)"', code_of(source), re.M):
            header = next(posixpath.normpath(f"{folder}/{name}")
                          for folder in (folder_of(source), part_of(source), "include")
                          if (ROOT / folder / name).exists())
            if not may_include(source, header):
                wrong.append(f"{source} includes {header}")
    assert wrong == []


@pytest.mark.parametrize("what", OWNERS)
def test_a_library_is_used_only_by_its_owner(symbols, what):
    pattern, owners = OWNERS[what]
    users = {source for source, (_, used) in symbols.items()
             if any(re.fullmatch(pattern, name) for name in used)}
    assert users, "the pattern is out of date"
    assert [source for source in sorted(users)
            if not any(fnmatchcase(source, owner) for owner in owners.split())] == []


def test_only_apply_changes_jobs(symbols):
    """store/upgrade.c is part of the migrations."""
    changes_jobs = re.compile(r"(UPDATE|DELETE FROM) jobs\b|INSERT INTO jobs\b[^;]*DO UPDATE")
    writers = {source for source in sources("*.[ch]")
               if changes_jobs.search(re.sub(r'"[\s\\]*"', "", code_of(source)))}
    writers.remove("server/store/upgrade.c")
    assert writers == set(sources("*_writes.c"))
    statements = set().union(*(symbols[source].defined for source in writers))
    assert [source for source in symbols if symbols[source].used & statements] == [
        "server/jobs/apply.c"]


@pytest.mark.parametrize("folder", PURE)
def test_a_pure_folder_does_no_input_or_output(symbols, folder):
    own = [source for source in symbols if source.startswith(folder)]
    harmless = {name for source in own + [f"common/{name}.c" for name in PURE_FILES]
                for name in symbols[source].defined}
    assert own
    assert [f"{source} uses {name}" for source in own
            for name in sorted(symbols[source].used - harmless)
            if not re.fullmatch(PURE_SYMBOLS, name)] == []


def test_every_function_and_table_is_used_by_a_program(symbols):
    """The compiler says so of static ones. One that only its own file uses is to be static too,
    unless a unit test calls it."""
    tested = {word for path in (ROOT / "tests").rglob("*.[ch]")
              for word in re.findall(r"\w+", code_of(path))}
    used_in = {part: {name for source, (_, used) in symbols.items() for name in used
                      if "common" in (part, part_of(source)) or part == part_of(source)}
               for part in PARTS}
    wrong = []
    for source, (defined, _) in symbols.items():
        for name in sorted(defined - used_in[part_of(source)] - {"main"}):
            if len(re.findall(rf"\b{name}\b", code_of(source))) < 2:
                wrong.append(f"{source}: no program uses {name}")
            elif name not in tested:
                wrong.append(f"{source}: {name} should be static")
    assert wrong == []


@pytest.mark.parametrize("page", ["architecture.md", "contributing.md"])
def test_the_files_that_the_developers_pages_name_exist(page):
    named = re.findall(r"`([\w/]+\.(?:[ch]|sh|py|js|sql))`", (ROOT / "docs" / page).read_text())
    files = ["/" + path for path in sources("*")] + [
        str(path) for folder in ("sql", "tests/e2e") for path in (ROOT / folder).iterdir()]
    assert named
    assert [name for name in named if not any(path.endswith("/" + name) for path in files)] == []


def test_every_macro_is_used():
    code = "\n".join(map(code_of, sources("*.[ch]")))
    unused = set(re.findall(r"^#define (\w+)", code, re.M))
    assert unused
    unused -= set(re.findall(r"\w+", re.sub(r"^#(define|undef) \w+", "", code, flags=re.M)))
    assert unused == set()
