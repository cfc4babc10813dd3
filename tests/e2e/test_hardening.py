"""The programs of a plain build have what cmake/hardening.cmake asks for."""
import platform
import re

import pytest

from lab import ROOT, run


@pytest.mark.parametrize("name", ["berth", "berth-agent", "berth-server"])
def test_a_program_is_hardened(name):
    program = ROOT / "build/release/bin" / name
    elf = run(["readelf", "-W", "--segments", "--dynamic", "--dyn-syms", program]).stdout
    assert re.search(r"\(FLAGS_1\) +Flags:.* NOW .*PIE", elf)
    assert "GNU_RELRO" in elf and "TEXTREL" not in elf
    assert re.search(r"GNU_STACK .* RW +0x", elf) and " RWE " not in elf
    assert "__stack_chk_fail" in elf and "__vsnprintf_chk" in elf

    if platform.machine() == "x86_64":
        code = run(["objdump", "--disassemble=path_absolute", program]).stdout  # has a large frame
        assert "endbr64" in code
        assert re.search(r"sub +\$0x1000,%rsp", code), "the stack grows a page at a time"


def test_the_cli_starts_without_libarchive():
    """It does only while cli/files/libarchive.c has every function that the CLI calls."""
    needed = run(["readelf", "--dynamic", ROOT / "build/release/bin/berth"]).stdout
    assert "libcurl" in needed and "libarchive" not in needed
