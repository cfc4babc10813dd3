"""A job's log in the browser."""
from lab import write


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
