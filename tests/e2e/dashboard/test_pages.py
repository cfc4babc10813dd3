"""The dashboard in real Chromium. The tests share one lab and one browser."""
from selenium.webdriver.common.keys import Keys

from browser import plotted
from lab import until, write

MARKUP = "<img src=x onerror=alert(1)>"

TRAIN = r"""#!/bin/bash
printf '\033[31mred\033[0m <b>plain</b>\n'
printf '\r 10%%|#   |'
until [ -e "$1" ]; do sleep 0.05; done
printf '\r100%%|####|\n'
echo 0.97 >'résultat <1>.txt'
"""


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
    assert browser.texts(".log span") == ["red"]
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
    assert browser.downloaded(f"berth-{job}--résultat _1_.txt") == b"0.97\n"
    browser.click("Download")
    assert browser.downloaded(f"berth-{job}.log").endswith(b"#   |\r100%|####|\n")
    assert browser.run("return performance.getEntriesByType('resource')"
                       ".every(each => each.name.startsWith(arguments[0]))", browser.url)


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
