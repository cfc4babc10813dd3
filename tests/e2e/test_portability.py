"""The CLI keeps to POSIX, and it and the agent to the libcurl of Rocky 9."""
import json
import re
import shlex
import subprocess

from lab import BIN, ROOT, run, write

CLI_FOLDERS = "cli", "common", "include"

POSIX_HEADERS = """ctype dirent dlfcn errno fcntl fnmatch glob grp inttypes limits locale math poll
    pthread pwd signal spawn stdarg stdatomic stdbool stddef stdint stdio stdlib string strings
    sys/resource sys/stat sys/types sys/utsname sys/wait time unistd wchar wordexp""".split()
OTHER_HEADERS = r"sys/ioctl|archive(_entry)?|curl/curl|jansson|openssl/\w+|yaml|zstd"

# Before adding to these, look in curl's docs/libcurl/symbols-in-versions, or in a function's page.
IN_LIBCURL_7_76 = {
    "CURL": """code VERSION_NOW _ERROR_SIZE _READFUNC_ABORT _SEEKFUNC_FAIL _SEEKFUNC_OK
        _SSLVERSION_TLSv1_2""",
    "CURLE_": """COULDNT_CONNECT COULDNT_RESOLVE_PROXY OK OPERATION_TIMEDOUT
        PEER_FAILED_VERIFICATION""",
    "CURLINFO_": """CERTINFO CONTENT_TYPE HTTP_CONNECTCODE PRETRANSFER_TIME_T PROXY_SSL_VERIFYRESULT
        RESPONSE_CODE RETRY_AFTER""",
    "CURLOPT_": """CAINFO CAPATH CERTINFO CONNECTTIMEOUT CUSTOMREQUEST ERRORBUFFER HEADERDATA
        HEADERFUNCTION HTTPGET HTTPHEADER LOW_SPEED_LIMIT LOW_SPEED_TIME NOSIGNAL POSTFIELDS
        POSTFIELDSIZE PROXY_CAINFO SSLVERSION SSL_VERIFYHOST SSL_VERIFYPEER SUPPRESS_CONNECT_HEADERS
        READDATA READFUNCTION SEEKDATA SEEKFUNCTION URL USERAGENT WRITEDATA WRITEFUNCTION""",
    "curl_": """certinfo easy_cleanup easy_escape easy_getinfo easy_init easy_perform easy_setopt
        easy_strerror free getdate off_t slist slist_append slist_free_all version_info""",
}

OLD_LIBCURL = """#define _GNU_SOURCE
#include <dlfcn.h>
int curl_easy_setopt(void *curl, int option, void *value)
{
    int (*real)(void *, int, ...) = dlsym(RTLD_NEXT, "curl_easy_setopt");
    return option == 40309 /* CURLOPT_CAINFO_BLOB */ ? 48 /* unknown */ : real(curl, option, value);
}"""


def files(folders):
    return sorted(path for folder in folders for path in (ROOT / folder).rglob("*.[ch]"))


def code_elsewhere(path):
    """What is left of a file for a system that is not Linux, with libcurl 7.76.1."""
    text = re.sub(r"^# *(include|define|undef)\b", r"_\1", path.read_text(), flags=re.M)
    argv = ["cc", "-E", "-P", "-undef", "-nostdinc", "-DLIBCURL_VERSION_NUM=0x074c01", "-"]
    return subprocess.check_output(argv, input=text, text=True)


def test_the_cli_has_no_header_or_path_that_only_linux_has():
    wrong = []
    for path in files(CLI_FOLDERS):
        code = code_elsewhere(path)
        if path.name in ("process.c", "process.h"):  # process_self() is for the agent alone
            code = re.sub(r"^const char \*process_self\([^)]*\)(;|.*?^})", "", code,
                          flags=re.M | re.S)
        wrong += [f"{path}: process_self"] * ("process_self" in code)
        wrong += [f"{path}: <{name}.h>" for name in re.findall(r"_include <(.*)\.h>", code)
                  if name not in POSIX_HEADERS and not re.fullmatch(OTHER_HEADERS, name)]
        wrong += [f"{path}: {found}" for found in
                  re.findall(r'"/(?:proc|sys)\b[^"]*"|_(?:define|undef) _\w+_SOURCE', code)]
    assert wrong == []


def test_for_another_system_only_the_cli_is_built_and_only_with_posix(tmp_path):
    """With these flags, glibc declares only what POSIX has, and any other call is an error."""
    run(["cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", "-DCMAKE_SYSTEM_NAME=FreeBSD"])
    entries = json.loads((tmp_path / "compile_commands.json").read_text())
    assert {re.search(r"CMakeFiles/(.*?)\.dir", entry["command"])[1] for entry in entries} == \
        {"common", "cli", "berth"}
    here = {entry["file"]: entry["command"]
            for entry in json.loads((BIN.parent / "compile_commands.json").read_text())
            if re.search(r"CMakeFiles/(common|cli|berth)\.dir", entry["command"])}

    def dialect(command):
        return set(re.findall(r"-std=\S+|-D_(?!FORTIFY)\w+_SOURCE\S*", command))

    for entry in entries:
        assert dialect(entry["command"]) == {"-std=c11", "-D_XOPEN_SOURCE=700"}
        if entry["file"] in here and dialect(here[entry["file"]]) != dialect(entry["command"]):
            run([*shlex.split(entry["command"]), "-fsyntax-only", "-Werror"], cwd=tmp_path)


def test_the_cli_and_the_agent_need_nothing_of_a_newer_libcurl():
    used = {name for path in files([*CLI_FOLDERS, "agent"]) if "curl" in path.read_text()
            for name in re.findall(r"\b(?:CURL|curl_)\w+", code_elsewhere(path))}
    assert used == {start + rest for start, rests in IN_LIBCURL_7_76.items()
                    for rest in rests.split()}


def test_a_libcurl_that_reads_authorities_only_from_files_trusts_only_the_lab(lab, ada):
    library = lab.dir / "old.so"
    run(["cc", "-shared", "-fPIC", "-o", library, write(lab.dir / "old.c", OLD_LIBCURL)])
    (lab.dir / "tmp").mkdir()
    old = {"LD_PRELOAD": str(library), "TMPDIR": str(lab.dir / "tmp"),
           "ASAN_OPTIONS": f"{lab.env['ASAN_OPTIONS']}:verify_asan_link_order=0"}
    ada.berth("ls", env=old)
    assert list((lab.dir / "tmp").iterdir()) == []
    assert "$TMPDIR" in ada.berth("ls", env={**old, "TMPDIR": str(lab.dir / "none")},
                                  status=None).stderr

    other = run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=other",
                 "-keyout", lab.dir / "other.key"]).stdout
    login = json.loads(ada.login_file.read_text())
    old["SSL_CERT_FILE"] = str(write(lab.dir / "bundle.pem", login["authority"]))
    ada.login_file.write_text(json.dumps({**login, "authority": other}))
    assert "is not the lab's" in ada.berth("ls", env=old, status=None).stderr
