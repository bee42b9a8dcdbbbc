import contextlib
import functools
import importlib.util
import os

import pytest
from hypothesis import HealthCheck, settings

from .support import serving

# On several threads, PyTorch unpools to a repeated index in any order.
os.environ["OMP_NUM_THREADS"] = "1"
HAS_FRAMEWORKS = importlib.util.find_spec("torch") is not None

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


def pytest_ignore_collect(collection_path, config):
    """A file that is marked as a whole may import a framework at its top, so it is not opened."""
    if HAS_FRAMEWORKS and "not framework" not in config.getoption("markexpr"):
        return None
    if collection_path.match("test_*.py"):
        return "\npytestmark = pytest.mark.framework" in collection_path.read_text("utf-8") or None
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "needs_browser" in item.fixturenames:
            item.add_marker("browser")
        if item.get_closest_marker("framework") and not HAS_FRAMEWORKS:
            item.add_marker(pytest.mark.skip(reason="it needs PyTorch; run make thorough"))


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def needs_browser():
    if not serving.browser_path():
        pytest.skip("no Chromium or Chrome was found; install one or set BROWSER_PATH")


@pytest.fixture(scope="session")
def browser(needs_browser):
    with serving.chromium() as found:
        yield found


@pytest.fixture(scope="session")
def shared_context(browser):
    """Its cache spares each page the download and the compilation of Streamlit and Plotly."""
    return browser.new_context()


@pytest.fixture(scope="session")
def servers(needs_browser):
    """One for each value of `runner.fastReruns`, started when it is first asked for."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(
            lambda fast: stack.enter_context(serving.app(env=serving.environment(fast)))
        )


@pytest.fixture
def fast_reruns():
    """Streamlit's default, which Community Cloud forces."""
    return True


@pytest.fixture
def server(servers, fast_reruns):
    return servers(fast_reruns)


@pytest.fixture
def new_page(browser, shared_context):
    """Pages that fail the test on a script error, or on a request that leaves this machine.

    One with `options` has a browser profile of its own.
    """
    contexts, faults = [], []

    def note_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")):
            faults.append(request.url)

    def make(url, width=1440, height=900, **options):
        if options:
            contexts.append(browser.new_context(**options))
        page = (contexts[-1] if options else shared_context).new_page()
        page.set_viewport_size({"width": width, "height": height})
        page.on("request", note_request)
        page.on("pageerror", faults.append)
        page.goto(url)
        return page

    yield make
    for context in (shared_context, *contexts):
        for page in context.pages:
            faults += page.locator(".unexpected, .stException").all_inner_texts()
            page.evaluate("location.protocol === 'http:' && localStorage.clear()")
            page.close()
    for context in contexts:
        context.close()
    assert not faults
