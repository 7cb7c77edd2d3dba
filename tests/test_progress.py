import io

from gateway.progress import Progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_log_gets_few_lines_and_a_rate_that_leaves_out_resumed_rows():
    log, now = io.StringIO(), 0
    with Progress("Labelling", 8200, done=1000, stream=log, clock=lambda: now) as progress:
        for _ in range(3600):
            now += 1
            progress.advance(2)
    lines = log.getvalue().splitlines()
    assert lines[0] == "Labelling: 1,010/8,200 rows, 2 rows/s, 0:59:55 left"
    assert 10 < len(lines) < 20


def test_a_terminal_gets_a_bar_and_text_stays_text(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    terminal, now = Terminal(), 0
    with Progress("[red]a", 100, stream=terminal, clock=lambda: now) as progress:
        now = 5
        progress.advance(50)
        progress.say("[/bold] :smile: \x1b]0;title\x07")
    shown = terminal.getvalue()
    assert "[red]a" in shown
    assert "50/100 rows, 10 rows/s, 0:00:05 left" in shown
    assert r"[/bold] :smile: \x1b]0;title\x07" in shown


def test_many_waiting_requests_make_one_line():
    log = io.StringIO()
    progress = Progress("Labelling", 1, stream=log, clock=lambda: 0)
    for _ in range(64):
        progress.waiting("HTTP 429")
    assert log.getvalue() == "Waiting for the server: HTTP 429\n"
