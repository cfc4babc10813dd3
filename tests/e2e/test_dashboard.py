"""The dashboard in real Chromium. The tests share one lab and one browser."""
import csv
import io

import pytest
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from browser import Browser
from lab import Lab, scratch_folder, until, write

MARKUP = "<img src=x onerror=alert(1)>"

NVIDIA_SMI = """case $1 in
*name*) echo '0, NVIDIA GeForce RTX 4090, 24564' ;;
*) echo '0, GPU-a, 90, 12282, 24564'
esac"""

TRAIN = r"""#!/bin/bash
printf '\033[31mred\033[0m <b>plain</b>\n'
printf '\r 10%%|#   |'
until [ -e "$1" ]; do sleep 0.05; done
printf '\r100%%|####|\n'
echo 0.97 >'résultat <1>.txt'
"""


@pytest.fixture(scope="module")
def shared(empty_database):
    with scratch_folder() as folder:
        lab = Lab(folder, empty_database)
        try:
            browser = Browser(lab.open())
            yield lab, browser
            browser.close()
        finally:
            lab.close()


@pytest.fixture
def lab(shared):
    return shared[0]


@pytest.fixture
def desk(lab):
    if not lab.agents:
        agent, invite = lab.unjoined_agent("desk")
        agent.shim("nvidia-smi", NVIDIA_SMI)
        agent.command("join", invite, "--scheduler", "local", "--poll", "1s")
        agent.start()
    return lab.agents[0]


@pytest.fixture
def browser(shared, ada):
    browser = shared[1]
    if browser.texts("#account .user") != ["ada"]:
        browser.sign_in(ada)
    browser.visit("/")
    yield browser
    assert browser.errors() == []


def plotted(browser):
    """The values of each line, once there is ink on the canvas."""
    return until(lambda: browser.run("""
        const chart = window.Chart?.getChart(document.querySelector('canvas'));
        if (chart?.width && chart.ctx.getImageData(0, 0, chart.width, 200).data.some(Boolean))
            return Object.fromEntries(
                chart.data.datasets.map(line => [line.label, line.data.map(point => point.y)]));
        """), "the plot")


def rows_of(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def test_an_empty_lab_says_what_to_do_first(browser):
    assert "berth agent add CLUSTER" in browser.sees("No clusters yet")
    browser.click("Jobs")
    assert "berth submit" in browser.sees("No jobs yet")
    browser.click("Credits")
    assert "berth credits grant" in browser.sees("No allocations")
    browser.visit("/jobs/7")
    browser.sees("There is no job 7")
    browser.visit("/nowhere")
    browser.sees("no such page")


def test_signing_in_and_out(lab, ada, browser):
    assert browser.run("return document.cookie") == ""
    browser.click("Sign out")
    browser.sees("berth web")
    browser.load(browser.url + "#/jobs")
    browser.sees("Sign in to Berth")

    link = lab.member("grace").berth("web", "--print").stdout
    browser.driver.get(link)  # into the open page, as when it is pasted
    browser.sees("grace", "#account")
    assert browser.address == "/"
    lab.admin.berth("user", "disable", "grace")
    browser.visit("/credits")
    browser.sees("This session has ended")
    browser.load(link)
    browser.sees("This link has been used")


def test_a_job_is_followed_to_its_end_through_a_restart_of_the_server(lab, ada, desk, browser):
    write(ada.project / "train.sh", TRAIN)
    job = ada.submit("--name", MARKUP, "--gpus", 1, "train.sh", lab.dir / "go")
    ada.reaches(job, "running")
    until(lambda: ada.cluster("desk")["gpus_free"] == 0)
    browser.visit("/")
    assert "rtx4090 24 GB\n0 of 1 free" in browser.sees("online", ".cluster")
    assert browser.find(".cluster .meter").get_attribute("title") == "1 running our jobs"
    browser.click(f"{job} {MARKUP}")
    assert "red <b>plain</b>" in browser.sees(" 10%|#   |", ".log")
    assert browser.texts(".log span[style*=ansi-1]") == ["red"]
    browser.sees("running", ".timeline")
    browser.sees(TRAIN.strip(), "pre")
    browser.sees("90% busy on average, peak memory 12 GiB of 24 GiB")
    assert {label: values[0] for label, values in plotted(browser).items()} \
        == {"Utilisation": 90, "Memory": 50}

    lab.server.kill()
    browser.sees("has not answered", "#outage")
    write(lab.dir / "go", "")
    lab.server.start()
    browser.sees("succeeded", ".heading")
    assert browser.sees("100%", ".log").splitlines() == ["red <b>plain</b>", "100%|####|"]
    assert browser.texts("#outage") == [""] and browser.texts("main img, .log b") == []

    browser.click("résultat <1>.txt")
    assert browser.downloaded("résultat _1_.txt") == b"0.97\n"
    browser.click("Download")
    assert browser.downloaded(f"berth-{job}.log").endswith(b"#   |\r100%|####|\n")
    assert browser.run("return performance.getEntriesByType('resource')"
                       ".every(each => each.name.startsWith(arguments[0]))", browser.url)


def test_a_long_log_shows_its_end_and_a_failure_its_cause(ada, desk, browser):
    ada.berth("data", "push", "digits", write(ada.home / "digits", "7"))
    job = ada.shell("seq 400000; echo 'torch.OutOfMemoryError: CUDA out of memory.'; exit 1",
                    "--data", "digits")
    ada.finish(job)
    browser.visit(f"/jobs/{job}")
    browser.sees("ada/digits:1")
    lines = browser.sees("CUDA", ".log").splitlines()
    assert lines[:-1] == [str(number) for number in range(395003, 400001)]
    browser.sees("the end of a long log")
    assert "CUDA out of memory" in browser.sees("It ran out of GPU memory", ".notice")


def test_a_waiting_job_says_why_and_is_cancelled_and_rerun_by_keyboard(lab, ada, desk, browser):
    first = ada.shell("sleep 600")
    second = ada.shell("true", "--after", first)
    browser.visit(f"/jobs/{second}")
    assert str(first) in browser.sees("Why it waits", ".card")
    browser.press(Keys.TAB, Keys.ENTER)
    browser.sees(f"Cancel job {second}?", "dialog")
    browser.press(Keys.TAB, Keys.ENTER)
    browser.sees("cancelled", ".heading")
    browser.click("Rerun")
    browser.click("Rerun the job")
    assert str(second + 1) in browser.sees("waiting", ".heading")  # for the files of the first

    linus = lab.member("linus")
    for member, options, buttons in (linus, [], ["Rerun"]), (ada, ["--read-only"], []):
        browser.sign_in(member, *options)
        browser.visit(f"/jobs/{first}")
        browser.sees("running", ".heading")
        assert browser.texts(".heading button") == buttons
    ada.berth("cancel", first)
    assert "its dependency" in ada.finish(second + 1)["reason"]


def test_a_page_says_where_a_job_runs_in_place_and_shows_no_credential(lab, ada, desk, browser):
    job = ada.shell("echo HF_TOKEN=w0rd-in-the-command", "--here",
                    "--set", "API_KEY=w0rd-in-a-variable")
    plain = ada.shell("true", "--here")
    ada.berth("wait", job, plain)
    browser.visit(f"/jobs/{job}")
    shown = browser.sees(f"runs in {ada.project}/ on desk")
    assert "w0rd-in-the-command" in shown and "w0rd-in-a-variable" not in shown
    browser.click("Rerun")
    browser.sees(f"It will run in {ada.project}/ on desk", "dialog")

    browser.sign_in(lab.member("edsger"))
    browser.visit(f"/jobs/{job}")
    browser.sees("HF_TOKEN=***", ".log")
    assert "w0rd" not in browser.sees("runs in")
    browser.visit(f"/jobs/{plain}")
    browser.sees(f"{plain} sh", ".heading")
    browser.click("Rerun")
    browser.click("Rerun the job")
    browser.sees("would overwrite their results", "dialog")
    ada.berth("purge", job)
    browser.visit(f"/jobs/{job}")
    browser.sees("A purged job")
    assert browser.texts(".heading button") == []


def test_a_private_job_and_a_secret_are_explained(lab, ada, desk, browser):
    job = int(ada.berth("submit", "--private", "--secret", "KEY", "--", "echo", "confidential",
                        env={"KEY": "value"}).stdout)
    browser.visit(f"/jobs/{job}")
    browser.sees("confidential", ".log")
    browser.click("Rerun")
    browser.click("Rerun the job")
    browser.sees(f"berth rerun {job}", "dialog")

    other = lab.member("mary")
    browser.sign_in(other)
    browser.visit(f"/jobs/{job}")
    assert "confidential" not in browser.sees("A private job")
    fetch = lab.server.request("POST", f"/v1/jobs/{job}/fetches", {}, ada.token)[1]["id"]
    for path in f"jobs/{job}/log/extent", f"fetches/{fetch}/files", f"fetches/{fetch}/file":
        assert lab.server.request("GET", f"/v1/{path}", token=other.token)[0] == 403


def test_filters_live_in_the_address_and_groups_are_folded(ada, desk, browser):
    gate = ada.shell("sleep 600", "--name", "=1+1, \"é\"", "--project", "folded")
    group = ada.json("submit", "--array", "1-60", "--after", gate, "--name", "sweep",
                     "--project", "folded", "--", "true")["group"]
    browser.press("/", "FOLDED")
    until(lambda: browser.address == "/jobs?text=FOLDED", "the search")
    until(lambda: len(browser.texts("tbody tr")) == 2, "its results")
    browser.click("CSV")
    rows = rows_of(browser.downloaded("berth-jobs.csv"))
    assert len(rows) == 61 and rows[-1]["name"] == "'=1+1, \"é\""

    Select(browser.find("[name=state]")).select_by_value("lost")
    browser.sees("No job matches")
    browser.driver.refresh()
    browser.sees("No job matches")
    assert browser.find("[name=text]").get_attribute("value") == "FOLDED"
    browser.click("Clear the filters")
    assert "60 tasks" in browser.sees("0 of 60 ended", "tr")

    browser.click(f"{group} sweep")
    browser.click("Older")
    until(lambda: len(browser.texts("tbody tr")) == 10, "the second page")
    browser.click("Cancel")
    browser.click("Cancel the group")
    browser.sees("60 cancelled", ".legend")
    ada.berth("cancel", gate)
    browser.visit("/jobs?since=soon")
    browser.sees("soon", ".notice")


def test_credits_are_plotted_to_their_expiry_and_exported(lab, ada, desk, browser):
    lab.admin.berth("credits", "grant", "desk", 5000, "--expires", "2099-06-30")
    lab.admin.berth("credits", "rate", "desk", "--cpu-hour", 3600)
    lab.admin.berth("credits", "budget", "--project", "speech", 70, "--per", "month")
    ada.finish(ada.shell("sleep 0.1", "--time", "1m", "--project", "speech"))
    balance = ada.balance("desk")
    left = pytest.approx(balance["granted"] - balance["spent"])
    browser.click("Credits")
    browser.sees("of 5,000 gpu-hours", ".allocation")
    series = plotted(browser)
    assert series["Left"][-1] == left == series["Forecast"][0] and series["Forecast"][1] < 5000
    assert series["Even pace to the expiry"] == [balance["granted"], 0]
    assert "70 a month" in browser.sees("project speech", "[aria-label=Budgets]")
    browser.sees("ada", "[aria-label='By person']")
    browser.sees("speech", "[aria-label='By project']")
    browser.click("CSV", "[aria-label='By person'] button")
    usage, = rows_of(browser.downloaded("berth-usage-by-user.csv"))
    cost, unit = usage["cost"].split()
    assert (usage["user"], float(cost), unit) == ("ada", balance["spent"], "gpu-hours")
    browser.click("CSV", "[aria-label=Ledger] button")
    assert [row["kind"] for row in rows_of(browser.downloaded("berth-ledger.csv"))] \
        == [entry["kind"] for entry in ada.json("credits ledger")]


def test_every_page_fits_a_phone_and_the_theme_is_remembered(ada, desk, browser):
    job = ada.shell("seq -s ' ' 300", "--name", "x" * 200, "--project", "p" * 64, "--time", "1m")
    ada.finish(job)
    background = "return getComputedStyle(document.documentElement).backgroundColor"
    light = browser.run(background)
    browser.find("button.theme").click()
    browser.resize(360, 740)
    browser.driver.refresh()
    browser.sees("ada", "#account")
    pages = {"/": "xxx", "/jobs": "xxx", f"/jobs/{job}": "299", "/credits": "Ledger"}
    for address, text in pages.items():
        browser.visit(address)
        browser.sees(text)
        until(lambda: not browser.texts(".loading"), "the page to load")
        assert browser.run("return document.documentElement.scrollWidth") <= 360, address
        assert browser.run(background) != light
    browser.resize(1280, 900)


SCREENS = [
    ("a\r\nb\r\n", "a\nb\n"),
    ("12345\rab", "ab345"),
    ("12345\rab\x1b[K", "ab"),
    ("12345\x1b[2K\x1b[Gab", "ab"),
    ("ab\b\bc\td", "cb      d"),
    ("outer 0%\n\rinner 0%\x1b[A\router 9%\n\rinner 5%", "outer 9%\ninner 5%"),  # tqdm, nested
    ("\x1b[?25lé█😀\x1b(B\x1b[m\x1b[2J\x1b[H\x00\x07\u202e!", "é█😀!"),
    ("\x1b]0;title\x07\x1b]8;;https://x\x1b\\link\x1b]8;;\x1b\\", "link"),
    ("\x1b]never ended\nnext", "]never ended\nnext"),
    ("a\x1b[999999999A\x1b[999999999Cb", "a\nb"),
    ("x" * 4001, "x" * 4000 + "\nx"),
    ("\x1b[1;32ma\x1b[22;104mb\x1b[0;38;5;196mc\x1b[38;2;1;2;3md\x1b[39me",
     "{var(--ansi-2),true a}{var(--ansi-2),var(--ansi-12) b}{rgb(255 0 0) c}{rgb(1 2 3) d}e"),
]


def test_a_log_looks_as_in_a_terminal_however_it_is_cut_into_parts(browser):
    for size in 1, 10000:
        assert [shown for _, shown in SCREENS] == browser.run("""
            const { Terminal, stretches } = await import('./web/terminal.js');
            const marked = ({ text, look }) => {
                const marks = [look.colour, look.background, look.bold].filter(Boolean).join();
                return marks ? `{${marks} ${text}}` : text;
            };
            return arguments[0].map(log => {
                const terminal = new Terminal(), bytes = new TextEncoder().encode(log);
                for (let at = 0; at < bytes.length; at += arguments[1])
                    terminal.write(bytes.subarray(at, at + arguments[1]));
                return terminal.lines.map(line => stretches(line).map(marked).join('')).join('\\n');
            });""", [log for log, _ in SCREENS], size)


def test_the_overview_counts_each_gpu_of_our_jobs_once(browser):
    places = [("g1", "7"), ("g1", "7"), ("g1", "8"), (None, "9")]  # the first two are one pack
    running = [{"id": number, "group": group, "scheduler_id": there, "gpus": 2, "gpu_model": "v100"}
               for number, (group, there) in enumerate(places)]
    rows = [{"model": model, "free": 1, "total": 5} for model in ("v100", "v100", "a100")]
    assert [6, [4, 2, 0]] == browser.run("""
        const { gpusHeld, oursByRow } = await import('./web/page-overview.js');
        return [gpusHeld(arguments[1]), oursByRow(...arguments)];""", rows, running)


def test_text_in_a_csv_file_is_no_formula_and_a_number_stays_one(browser):
    values = ["=1", " +1", "-1", "@a", "\t=1", "a\r\n=1", "a;=1", 'a"b', ["=a", "b"], -1.5, None]
    assert browser.run("const { csv } = await import('./web/csv.js');"
                       "return csv(['v'], arguments[0].map(v => ({ v })))", values).split("\r\n") \
        == ["v", "'=1", "' +1", "'-1", "'@a", "' =1", "a  =1", '"a;=1"', '"a""b"', "'=a b", "-1.5",
            "", ""]


def test_a_rerun_for_an_agent_with_signers_is_sent_to_the_cli(lab, desk, browser):
    lin = lab.member("lin")
    lab.joined_agent("vault", "--signer", lin.json("key")["key"], owner=lin)
    job = lin.shell("true", "--cluster", "vault")
    browser.sign_in(lin)
    browser.visit(f"/jobs/{job}")
    browser.click("Rerun")
    browser.click("Rerun the job")
    browser.sees("only signed jobs; use berth submit or berth rerun", "dialog")
    lin.berth("cancel", job)
