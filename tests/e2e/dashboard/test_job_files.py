"""Downloading jobs' returned files in the browser."""
import io
import os
import signal
import zipfile

from lab import run, until, write

NOTES = "Not included.txt"

DOWNLOAD = """
    const { downloadFiles } = await import('./web/downloads.js');
    window.outcome = downloadFiles(arguments[0], 'chosen').then(() => null, error => error.message);
"""


def refusal(browser, jobs):
    """The message of what downloadFiles() throws, or None."""
    return browser.run(DOWNLOAD + "return outcome", jobs)


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        assert len(set(archive.namelist())) == len(archive.namelist())
        return {name: archive.read(name) for name in archive.namelist()}


def downloaded(browser, jobs):
    assert refusal(browser, jobs) is None
    return unzipped(browser.downloaded("chosen.zip"))


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes()
            for path in folder.rglob("*") if path.is_file()}


def got_by_cli(member, what):
    folder = member.home / f"got-{what}"
    member.berth("get", what, folder)
    return files_in(folder)


def fetches_of(job):
    return f"attempt IN (SELECT attempt FROM seats WHERE job_id = {job})"


def submit_group(member, command, *options):
    printed = member.berth("submit", *options, "--", "sh", "-c", command).stdout
    tasks = [int(word) for word in printed.split()]
    return member.show(tasks[0])["group"], tasks


def test_files_keep_their_folders_and_names(lab, ada, desk, browser):
    long = "/".join(["é" * 100] * 2) + "/end.txt"
    job = ada.shell(f"mkdir -p train eval {os.path.dirname(long)}; echo long >{long};"
                    "echo 1 >train/metrics.json; echo 2 >eval/metrics.json; touch empty;"
                    "echo 3 >'日本 <1>'; chmod +x empty; head -c 11M /dev/urandom >model.pt",
                    "--fetch", "model.pt")
    files = got_by_cli(ada, job)
    browser.visit(f"/jobs/{job}")
    for path in "train/metrics.json", "eval/metrics.json", "model.pt":
        browser.click(path)
        assert browser.downloaded(f"berth-{job}--{path.replace('/', '--')}") == files[path]
    browser.click(long)
    assert browser.downloaded(f"berth-{job}--4--{'é' * 95}--end.txt") == b"long\n"

    browser.click("Download all")
    data = browser.downloaded(f"berth-{job}.zip")
    assert unzipped(data) == {f"job-{job}/{path}": files[path] for path in files}
    run(["unzip", "-qd", lab.dir / "unzipped", write(lab.dir / "all.zip", data)],
        env=dict(lab.env, LC_ALL="C.UTF-8"))
    assert files_in(lab.dir / f"unzipped/job-{job}") == files
    assert os.access(lab.dir / f"unzipped/job-{job}/empty", os.X_OK)


def test_results_that_are_stored_as_a_tar_archive_are_downloaded_too(lab, ada, desk, browser):
    job = ada.shell("mkdir out; echo 1 >a; head -c 200K /dev/urandom >out/noise")
    files = got_by_cli(ada, job)
    lab.server.request("POST", f"/v1/jobs/{job}/fetches", {}, ada.token)  # packs the archive
    lab.server.sql(f"UPDATE fetches SET result = result - 'tree' WHERE {fetches_of(job)}")
    assert downloaded(browser, [job]) == {f"job-{job}/{path}": files[path] for path in files}
    browser.visit(f"/jobs/{job}")
    browser.click("out/noise")
    assert browser.downloaded(f"berth-{job}--out--noise") == files["out/noise"]


def test_a_name_that_a_zip_cannot_hold_is_escaped(ada, desk, browser):
    job = ada.shell(r"""touch "$(printf 'caf\351')" "$(printf 'caf\350')" '..\up' """)
    ada.finish(job)
    assert sorted(downloaded(browser, [job])) == [
        f"job-{job}/{name}" for name in ("..%5Cup", "caf%E8", "caf%E9")]


def test_a_file_that_the_server_would_refuse_is_not_offered(lab, ada, desk, browser):
    job = ada.shell("truncate -s 2049M huge; echo >small", "--fetch", "huge")
    ada.finish(job)
    browser.visit(f"/jobs/{job}")
    assert "at most 2 GiB" in browser.sees("Too large for a browser", ".card")
    assert browser.texts("[aria-label=Files] button") == ["small"]
    assert "`berth get` downloads them" in refusal(browser, [job])
    fetch = lab.server.request("POST", f"/v1/jobs/{job}/fetches", {}, ada.token)[1]["id"]
    assert lab.server.request("GET", f"/v1/fetches/{fetch}/file", token=ada.token)[0] == 413


def test_tasks_are_laid_out_as_by_berth_get(ada, desk, browser):
    group, tasks = submit_group(ada, "mkdir out; echo {lr} {seed} >out/metrics.json",
                                "--sweep", "lr=1e-3,a/b", "--sweep", "seed=1,2")
    files = got_by_cli(ada, group)
    assert downloaded(browser, tasks) == files and len(files) == 4
    assert downloaded(browser, [tasks[2], tasks[1], tasks[1]]) == {
        "lr=1e-3,seed=2/out/metrics.json": b"1e-3 2\n",
        f"job-{tasks[2]}/out/metrics.json": b"a/b 1\n"}
    assert browser.texts("dialog") == []

    group, tasks = submit_group(ada, "echo $BERTH_TASK_ID | tee shared.out $BERTH_TASK_ID.out",
                                "--array", "1-3%1", "--here", "--fetch", "*.out")
    files = got_by_cli(ada, group)
    assert downloaded(browser, tasks) == files and files["shared.out"] == b"3\n"


def test_jobs_without_files_are_named(ada, desk, browser):
    done, silent = ada.shell("echo >result; truncate -s 11M large"), ada.shell("true")
    held, cancelled = ada.shell("true", "--hold"), ada.shell("true", "--hold")
    ada.berth("cancel", cancelled)
    ada.berth("wait", done, silent)
    absent = [f"Job {silent}: no files came back.", f"Job {held}: not ended yet.",
              f"Job {cancelled}: never ran."]
    files = downloaded(browser, [done, silent, held, cancelled])
    *notes, left = files.pop(NOTES).decode().splitlines()
    assert files == {f"job-{done}/result": b"\n"}
    assert notes == absent == browser.texts("dialog p")
    assert left.startswith(f"Job {done}: left on the cluster: large")
    browser.click("Close")

    assert refusal(browser, [held]) == f"there are no files to download. {absent[1]}"
    assert refusal(browser, [done, 999999]) == "there is no job 999999"
    for jobs in [], [done] * 10001:
        assert refusal(browser, jobs) == "choose from 1 to 10000 jobs"
    ada.berth("cancel", held)


def test_files_that_the_server_lacks_are_asked_for_and_awaited(lab, ada, desk, browser):
    job = ada.shell("echo 7 >result")
    ada.berth("get", job, ada.home / "awaited")
    forget = f"DELETE FROM fetches WHERE {fetches_of(job)}"
    lab.server.sql(forget)
    worker = desk.worker()
    os.kill(worker, signal.SIGSTOP)
    try:
        browser.run("performance.clearResourceTimings();" + DOWNLOAD, [job])
        until(lambda: browser.run("return performance.getEntriesByType('resource')"
                                  ".filter(each => each.name.endsWith('/plan')).length > 2"))
    finally:
        os.kill(worker, signal.SIGCONT)
    assert browser.run("return outcome") is None
    assert unzipped(browser.downloaded("chosen.zip")) == {f"job-{job}/result": b"7\n"}

    desk.go_offline()
    lab.server.sql(forget)
    message = refusal(browser, [job])
    desk.start()
    assert "still on desk, whose agent is offline" in message


def test_no_browser_gets_credentials_nor_a_colleague_private_files(lab, ada, desk, browser):
    job = ada.shell("echo w0rd >tls.key; echo >result")
    private = ada.shell("echo >result", "--private")
    assert set(got_by_cli(ada, job)) == {"tls.key", "result"}
    ada.finish(private)
    assert list(downloaded(browser, [private])) == [f"job-{private}/result"]
    own = downloaded(browser, [job])
    assert set(own) == {f"job-{job}/result", NOTES} and b"tls.key" in own[NOTES]

    browser.sign_in(lab.member("grace"))
    assert downloaded(browser, [job]) == own
    assert refusal(browser, [job, private]).startswith(f"job {private}: that job is private")
    browser.sign_in(ada, "--read-only")
    assert "--read-only" in refusal(browser, [job])
    browser.sign_in(ada)
