"""A server on loopback and a browser to point at it, for tests and benchmarks."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

ROOT = Path(__file__).parents[2]
FIGURE = '[data-testid="stridelens-figure"]'
_START_SECONDS = 60


def browser_path():
    names = (os.environ.get("BROWSER_PATH"), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, (shutil.which(name) for name in names if name)), None)


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    quiet.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path(), args=quiet)
        yield browser
        browser.close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, process, address):
        self.process, self.address = process, address

    def url(self, page="", **query):
        return f"{self.address}/{page}?{urlencode(query)}"


@contextlib.contextmanager
def running(command, port, base="", **options):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **{"cwd": ROOT} | options)
    address = f"http://127.0.0.1:{port}{base}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        deadline = time.monotonic() + _START_SECONDS
        while True:
            try:
                direct.open(f"{address}/_stcore/health", timeout=2).close()
                break
            except OSError:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)
        yield Server(process, address)
    finally:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()
        process.wait()


def environment(fast_reruns):
    return os.environ | {"STREAMLIT_RUNNER_FAST_RERUNS": str(fast_reruns).lower()}


def app(*arguments, **options):
    port = free_port()
    command = [sys.executable, "-m", "stridelens", "serve", "--headless", "--host", "127.0.0.1"]
    return running([*command, "--port", str(port), *arguments], port, **options)
