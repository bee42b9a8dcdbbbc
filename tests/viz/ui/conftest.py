import pytest


@pytest.fixture
def visit(server, new_page):
    def make(path="", options=None, **query):
        page = new_page(server.url(path, **query), **options or {})
        page.wait_for_selector(".answer")
        return page

    return make
