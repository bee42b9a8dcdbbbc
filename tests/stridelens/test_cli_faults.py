"""Whatever goes wrong around a command ends in a result, or in one line and status 2."""

import io
import os
import signal
import stat
import subprocess
import sys
import time
import tomllib

import numpy as np
import psutil
import pytest

import stridelens
from stridelens.cli import _explain, main
from tests.support.serving import ROOT, free_port

POOL = ["nn.MaxPool2d(2)", "--shape", "1,1,4,4"]
COMMAND = [sys.executable, "-m", "stridelens"]


def run(*words, **options):
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([*COMMAND, *words], cwd=ROOT, **piped | options)


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert capsys.readouterr().out == f"stridelens {version}\n"


@pytest.mark.parametrize("words", [["explain", *POOL], ["figure", *POOL, "-o", "-"]])
def test_a_closed_pipe_is_quiet(words):
    reading, writing = os.pipe()
    os.close(reading)
    done = run(*words, stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (2, b"")


@pytest.mark.parametrize(
    ("written", "locale", "status"), [("gbk", "utf-8", 2), ("gbk", "gbk", 0), ("utf-16", "gbk", 0)]
)
def test_standard_input_in_another_encoding(written, locale, status, monkeypatch, capsys):
    content = "nn.MaxPool2d(2)  # 池化".encode(written)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content), locale))
    assert main(["explain", "-", "--shape", "1,4,4"]) == status
    assert ("Save it as UTF-8" in capsys.readouterr().err) == bool(status)


def test_a_name_that_the_locale_cannot_spell(tmp_path):
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = run("figure", *POOL, "-o", tmp_path / "é.html", env=plain)
    assert done.returncode == 0 and "é.html" in done.stdout.decode()
    assert (tmp_path / "é.html").exists()


@pytest.mark.parametrize("flag", ["-o", "--input", "--from"])
def test_a_name_that_is_too_long(flag, tmp_path, capsys):
    words = {"-o": POOL, "--input": [*POOL, "-o", str(tmp_path / "a.svg")], "--from": []}[flag]
    assert main(["figure", *words, flag, str(tmp_path / f"{'a' * 300}.svg")]) == 2
    assert "File name too long" in capsys.readouterr().err


def test_the_longest_name_can_be_written(tmp_path):
    assert main(["figure", *POOL, "-o", str(tmp_path / f"{'a' * 251}.svg")]) == 0


def test_writing_follows_a_link_and_keeps_the_mode(tmp_path):
    (real := tmp_path / "real.svg").touch(0o600)
    (link := tmp_path / "link.svg").symlink_to(real)
    assert main(["figure", *POOL, "-o", str(link)]) == 0
    assert link.is_symlink() and real.read_bytes().startswith(b"<svg")
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_writing_into_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "a.svg")
    reading = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    assert main(["figure", *POOL, "-o", str(pipe)]) == 0
    assert pipe.is_fifo() and os.read(reading, 4) == b"<svg"
    os.close(reading)


@pytest.mark.parametrize(
    ("words", "start", "end"),
    [(["figure", *POOL], "<svg", "</svg>\n"), (["cases", "nn.MaxPool1d"], "{", "}\n")],
)
def test_a_dash_is_standard_output(words, start, end, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main([*words, "-o", "-"]) == 0
    assert (out := capsys.readouterr().out).startswith(start) and out.endswith(end)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        ("nn.Conv2d(1, 1, 60000, padding=30000)", "cells in a whole sample tensor"),
        ("nn.Conv2d(1, 1, 4000, padding=4000)", "cell reads for printed values"),
        ("F.pad(x, (0, 40000, 0, 40000))", "bytes by which an output exceeds"),
    ],
)
def test_values_that_would_not_fit_are_rejected(call, limit, tmp_path, capsys):
    (tmp_path / "x.csv").write_text("1,2,3\n" * 3)
    assert main(["explain", call, "--input", str(tmp_path / "x.csv")]) == 2
    assert limit in capsys.readouterr().err


def test_the_api_has_the_same_limit_on_memory():
    with pytest.raises(stridelens.Error, match="exceeds"):
        stridelens.explain("F.pad(x, (0, 40000, 0, 40000))", (3, 3)).run(np.ones((3, 3)))


@pytest.mark.parametrize(("fault", "words"), [(MemoryError, "memory"), (KeyError, "report it")])
def test_no_crash_passes_for_an_error(fault, words, monkeypatch, capsys):
    def crash(_):
        raise fault

    monkeypatch.setattr(_explain, "run", crash)
    assert main(["explain", *POOL]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "is_quiet"),
    [(["-m", "stridelens", "serve"], True), (["-c", "import stridelens"], False)],
)
def test_ctrl_c_during_the_first_imports_is_quiet_only_for_the_command(tmp_path, words, is_quiet):
    (tmp_path / "numpy.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)")
    done = subprocess.run(
        [sys.executable, *words],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        timeout=60,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, not done.stderr) == (-signal.SIGINT, is_quiet)


@pytest.mark.long
def test_ctrl_c_while_the_server_starts():
    words = ["serve", "--headless", "--host", "127.0.0.1", "--port", str(free_port())]
    server = psutil.Popen(
        [*COMMAND, *words],
        cwd=ROOT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        # The worker is importing by then.
        while server.poll() is None and not any(
            child.cpu_times().user > 0.1 for child in server.children()
        ):
            time.sleep(0.02)
        os.killpg(server.pid, signal.SIGINT)
        complaints = server.communicate(timeout=120)[1]
    finally:
        if server.poll() is None:
            server.kill()
    assert server.returncode in (0, 130) and b"Traceback" not in complaints
