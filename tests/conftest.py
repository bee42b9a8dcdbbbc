import os

import pytest
from hypothesis import HealthCheck, settings

from .support import serving

# On several threads, PyTorch unpools to a repeated index in any order.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def needs_browser():
    if not serving.browser_path():
        pytest.skip("no Chromium or Chrome was found; install one or set BROWSER_PATH")


@pytest.fixture(scope="module")
def browser(needs_browser):
    with serving.chromium() as found:
        yield found


@pytest.fixture(scope="session")
def server(needs_browser):
    with serving.app() as running:
        yield running


@pytest.fixture
def new_page(browser):
    """Pages that fail the test on a script error, or on a request that leaves this machine."""
    contexts, faults = [], []

    def guard(route):
        if route.request.url.startswith(("http://127.0.0.1:", "file:")):
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    def make(url, width=1440, height=900, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, **options))
        contexts[-1].route("**/*", guard)
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.goto(url)
        return page

    yield make
    for context in contexts:
        context.close()
    assert not faults
