"""The ways of hosting that the docs give, on loopback."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect

from .support import serving
from .support.serving import FIGURE, ROOT
from .viz.ui.driving import open_tab

SITE = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/hosting.md").read_text("utf-8"), re.S)[1]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])
PATIENCE = 120_000


@pytest.fixture
def nginx(tmp_path):
    if not (program := shutil.which("nginx", path=PATH)):
        pytest.skip("nginx was not found")

    def start(site, replicas):
        port = serving.free_port()
        site = re.sub(r"( *server 127.*\n)+", "".join(f"server {r};\n" for r in replicas), site)
        site = site.replace("listen 80;", f"listen 127.0.0.1:{port};")
        site = site.replace("proxy_pass", "add_header Replica $upstream_addr; proxy_pass")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {}"
            f"http {{ access_log off; {folders} {site} }}"
        )
        command = [program, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        return serving.running(command, port, "/lens")

    return start


def use_the_app(page):
    """Everything that goes past the websocket: Plotly's script, an upload and a download."""
    page.set_default_timeout(PATIENCE)
    page.wait_for_selector("[data-painted]")
    open_tab(page, "Your data")
    upload = {"name": "x.csv", "mimeType": "text/csv", "buffer": b"1,2\n3,4321"}
    page.locator("input[type=file]").set_input_files(upload)
    expect(page.locator(FIGURE).first).to_contain_text("4321", timeout=PATIENCE)
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as started:
        page.get_by_role("button", name="SVG", exact=True).click()
    assert b"4321" in started.value.path().read_bytes()


def run_in_the_image(instruction):
    words = json.loads(re.search(rf"^{instruction} .*?(\[.*\])$", DOCKERFILE, re.M)[1])
    words = [word.replace("0.0.0.0", "127.0.0.1") for word in words]
    return [sys.executable, *(words[1:] if words[0] == "python" else ["-m", *words])]


@pytest.mark.long
def test_replicas_of_the_image_behind_a_sticky_proxy(nginx, new_page):
    def is_healthy(settings):
        check = subprocess.run(run_in_the_image("HEALTHCHECK"), cwd=ROOT, env=settings)
        return check.returncode == 0

    with contextlib.ExitStack() as stack:
        replicas = []
        for _ in range(2):
            port = serving.free_port()
            settings = {
                "STREAMLIT_SERVER_PORT": str(port),
                "STREAMLIT_SERVER_BASE_URL_PATH": "lens",
            }
            settings = os.environ | settings
            assert not is_healthy(settings)
            stack.enter_context(
                serving.running(run_in_the_image("CMD"), port, "/lens", env=settings)
            )
            assert is_healthy(settings)
            replicas.append(f"127.0.0.1:{port}")
        proxy = stack.enter_context(nginx(SITE, replicas))

        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert {direct.open(proxy.url()).headers["Replica"] for _ in range(40)} == set(replicas)

        page, seen = new_page(f"{proxy.address}?call=nn.MaxPool2d(2)&shape=1,4,4"), set()
        page.on("response", lambda response: seen.add(response.headers.get("replica")))
        use_the_app(page)
        assert len(seen - {None}) == 1


@pytest.mark.long
def test_app_py_behind_a_proxy_that_cuts_its_path_off(nginx, new_page):
    port = serving.free_port()
    flags = [f"--server.port={port}", "--server.headless=true", "--server.address=127.0.0.1"]
    site = SITE.replace("proxy_pass http://stridelens;", "proxy_pass http://stridelens/;")
    with (
        serving.running([sys.executable, "-m", "streamlit", "run", "app.py", *flags], port),
        nginx(site, [f"127.0.0.1:{port}"]) as proxy,
    ):
        page = new_page(proxy.url("compare", call="nn.MaxPool2d(2)", shape="1,1,4,4"))
        page.get_by_role("link", name="Explore", exact=True).click(timeout=PATIENCE)
        use_the_app(page)


def test_the_image_does_not_run_as_root():
    assert int(re.findall(r"^USER (\d+)$", DOCKERFILE, re.M)[-1]) > 0
