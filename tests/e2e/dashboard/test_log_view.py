"""A job's log in the browser."""
import re

from lab import until, write

# 21 lines, each of which is redrawn for about 170 KB.
BARS = """
from tqdm import tqdm
print("start", flush=True)
for epoch in range(19):
    for _ in tqdm(range(2000), f"epoch {epoch}", mininterval=0, miniters=1, ncols=90):
        pass
print("end")
"""

NESTED_BARS = """
import sys
from tqdm import tqdm
for epoch in tqdm(range(20), "epochs", mininterval=0, miniters=1, ncols=90):
    for _ in tqdm(range(2000), "batches", leave=False, mininterval=0, miniters=1, ncols=90):
        pass
    tqdm.write(f"loss {epoch}", sys.stderr)
"""


def python_job(member, source):
    write(member.project / "train.py", source)
    job = member.shell("LC_ALL=C.UTF-8 /usr/bin/python3 train.py")
    assert member.finish(job)["state"] == "succeeded"
    return job


def raw_log(member, *words):
    return member.spawn("logs", *words, text=False).communicate()[0]


def lines_of(browser):
    """Without the bars and times of tqdm, and without blank lines."""
    return tidied(browser.run(
        "return [...document.querySelectorAll('.log div')].map(row => row.textContent)"))


def tidied(lines):
    return [re.sub(r"\|.*\| | \[.*", " ", line).strip() for line in lines if line.strip()]


def on_a_terminal(browser, log):
    """The lines that LOG leaves below a shell's prompt."""
    prompt, *lines = browser.run("""
        const terminal = new (await import('./web/terminal.js')).Terminal();
        terminal.write(new TextEncoder().encode('prompt\\n' + arguments[0]));
        return terminal.lines.map(line => line.characters.join(''));""", log.decode())
    assert prompt == "prompt"
    return tidied(lines)


def test_every_line_of_a_log_of_progress_bars_is_shown(ada, desk, browser):
    job = python_job(ada, BARS)
    lines = ["start", *(f"epoch {epoch}: 100% 2000/2000" for epoch in range(19)), "end"]
    assert len(raw_log(ada, job)) > 3_600_000
    browser.visit(f"/jobs/{job}")
    until(lambda: lines_of(browser) == lines, "all lines")
    assert browser.texts(".log-notes") == []
    assert on_a_terminal(browser, raw_log(ada, "--tail", 3, job)) == lines[-3:]


def test_nested_progress_bars_count_as_the_lines_that_they_leave(ada, desk, browser):
    job = python_job(ada, NESTED_BARS)
    lines = [*(f"loss {epoch}" for epoch in range(20)), "epochs: 100% 20/20"]
    browser.visit(f"/jobs/{job}")
    until(lambda: lines_of(browser) == lines, "all lines")
    for count in 1, 4, 21, 22:
        assert on_a_terminal(browser, raw_log(ada, "--tail", count, job)) == lines[-count:]


def test_lines_before_very_many_redraws_come_on_demand(ada, desk, browser):
    job = ada.shell("echo first; yes $(seq -s- 99) | head -c 18M | tr '\\n' '\\r'; echo; echo last")
    ada.finish(job)
    browser.visit(f"/jobs/{job}")
    browser.sees("the end of a long log")
    assert lines_of(browser)[1:] == ["last"]
    browser.click("Show earlier lines")
    until(lambda: browser.texts(".log-notes") == [], "the whole log")
    assert lines_of(browser)[::2] == ["first", "last"]


def test_a_cut_log_says_so_on_the_page_as_in_the_cli(lab, ada, desk, browser):
    job = ada.shell("yes $(seq -s- 300) | head -c 101M; echo; echo end")
    ada.finish(job, patience=115)
    cut = ada.json("logs", "--tail", 1, job)["cut"]
    assert "first 99 MiB, and its last 1 MiB" in cut
    for options in [], ["--follow"]:
        printed = ada.berth("logs", "--tail", 1, *options, job)
        assert printed.stdout == "end\n" and cut in printed.stderr
    browser.visit(f"/jobs/{job}")
    assert browser.sees("is cut", ".log-notes .notice").lower() == cut.lower() + "."

    # A run whose last part has not come yet, and one whose last part left nothing out.
    for change, expected in ("- 1048576", cut), ("+ 1048575", None):
        lab.server.sql(f"UPDATE blobs SET size = size {change} WHERE size > 1e8")
        assert lab.server.request(
            "GET", f"/v1/jobs/{job}/log/extent", token=ada.token)[1]["cut"] == expected
    ada.berth("purge", job)


def test_a_log_is_followed_while_a_phone_is_turned_and_has_a_way_back_to_its_end(
        lab, ada, desk, browser):
    def prints(word):
        write(lab.dir / word, "")
        browser.sees(word, ".log")

    def is_at_end():
        return browser.run("""
            await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
            const log = document.querySelector('.log');
            return log.scrollHeight - log.scrollTop - log.clientHeight < 2;""")

    job = ada.shell("for word in one two three four; do yes $(seq 40) $(seq -s- 40) | head -50;"
                    f" until [ -e {lab.dir}/$word ]; do sleep 0.05; done; echo $word; done")
    browser.visit(f"/jobs/{job}")
    for size, word in ((844, 390), "one"), ((390, 844), "two"):
        browser.sees("39-40", ".log")
        browser.resize(*size)
        assert is_at_end()
        prints(word)
        assert is_at_end() and browser.texts(".log-frame button") == []
    log = browser.find(".log")
    assert log.get_property("scrollWidth") == log.get_property("clientWidth")

    browser.run("arguments[0].scrollTop = 100", log)
    prints("three")
    assert log.get_property("scrollTop") == 100
    browser.click("Go to the end")
    prints("four")
    assert is_at_end() and browser.texts(".log-frame button") == []
    browser.resize(1280, 900)


def contrast(*colours):
    """WCAG's ratio, of two CSS colours."""
    def luminance(colour):
        levels = [int(level) / 255 for level in re.findall(r"\d+", colour)]
        return sum(weight * (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4)
                   for weight, c in zip((0.2126, 0.7152, 0.0722), levels))

    dark, light = sorted(map(luminance, colours))
    return (light + 0.05) / (dark + 0.05)


def test_text_of_any_colour_is_legible_on_any_background(ada, desk, browser):
    others = [*(f"5;{index}" for index in range(0, 256, 15)),
              "2;255;255;255", "2;0;0;0", "2;119;119;119", "2;999;0;0"]
    colours = [39, *range(30, 38), *range(90, 98), *(f"38;{other}" for other in others)]
    backgrounds = [49, *range(40, 48), *range(100, 108), *(f"48;{other}" for other in others)]
    write(ada.project / "colours", "".join(
        "".join(f"\x1b[{mode};{colour};{background}mx\x1b[m" for colour in colours) + "\n"
        for background in backgrounds for mode in (0, 2, 7)) + "end\n")
    browser.visit(f"/jobs/{ada.shell('cat colours')}")
    browser.sees("end", ".log")
    pairs = browser.run("""
        const screen = getComputedStyle(document.querySelector('.log')).backgroundColor;
        return [...document.querySelectorAll('.log span')].map(span => getComputedStyle(span))
            .map(({ color, backgroundColor: own }) => [color, /rgba/.test(own) ? screen : own]);
        """)
    assert len(pairs) == 3 * len(colours) * len(backgrounds)
    assert min(contrast(*pair) for pair in pairs) >= 4.5
    assert pairs[2 * len(colours)] == pairs[0][::-1]  # reverse video


def test_a_long_log_shows_its_end_then_earlier_lines_and_a_failure_its_cause(ada, desk, browser):
    ada.berth("data", "push", "digits", write(ada.home / "digits", "7"))
    job = ada.shell("seq 400000; echo 'torch.OutOfMemoryError: CUDA out of memory.'; exit 1",
                    "--data", "digits")
    ada.finish(job)
    browser.visit(f"/jobs/{job}")
    browser.sees("ada/digits:1")
    lines = browser.sees("CUDA", ".log").splitlines()
    assert lines[:-1] == [str(number) for number in range(395003, 400001)]
    browser.click("Show earlier lines")
    until(lambda: lines_of(browser)[:-1] == [str(number) for number in range(390003, 400001)])
    browser.sees("the end of a long log")
    assert "CUDA out of memory" in browser.sees("It ran out of GPU memory", ".notice")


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
     "{95,217,156,true a}{95,217,156,165,202,255 b}{255,0,0 c}{1,2,3 d}e"),
    ("\x1b[58;5;1ma", "a"),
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
