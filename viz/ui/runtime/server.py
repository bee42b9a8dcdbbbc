"""Starting Streamlit with this app's settings."""

import os
import socket
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.viz.learning import catalogue
from stridelens.viz.learning.lessons import lesson_files

from . import drawing_process, tuning

_ANY_ADDRESS = ("0.0.0.0", "::")


def _flags(table: dict[str, Any], prefix: str = "--") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flags(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={str(value).lower() if isinstance(value, bool) else value}"


def _settings(host: str, port: int | None, headless: bool) -> list[str]:
    settings = tomllib.loads((catalogue.ASSETS / "streamlit.toml").read_text("utf-8"))
    settings["server"] |= {"address": host} | ({"headless": True} if headless else {})
    settings["server"] |= {"port": port} if port else {}
    if host not in _ANY_ADDRESS:
        settings["browser"]["serverAddress"] = host
    return list(_flags(settings))


def _check_address(host: str, port: int | None) -> None:
    try:
        socket.create_server(
            (host, port or 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ).close()
    except (OSError, OverflowError) as error:
        raise Error(
            f"Cannot listen on {host}, port {port or 'any'}: {error}. "
            "Choose another --host or --port."
        ) from None


def serve(host: str, port: int | None, headless: bool, lessons: Path | None) -> None:
    _check_address(host, port)
    if lessons:
        if not lesson_files(lessons):
            raise Error(f"{lessons} is not a folder with .toml lessons in it. Check the path.")
        os.environ[catalogue.LESSONS_VARIABLE] = str(lessons.resolve())
        for fault in catalogue.faults():
            print(f"stridelens: {fault}", file=sys.stderr, flush=True)
    if host in _ANY_ADDRESS:
        print("Anyone who can reach this machine can use the app: it has no login.", flush=True)

    drawing_process.start()
    run(Path(__file__).parents[2] / "app_script.py", host, port, headless)


def run(script: Path | str, host: str, port: int | None, headless: bool) -> None:
    from streamlit.web import cli

    tuning.send_at_once()
    tuning.look_up_themes_once()
    # Not cli.main(), which would turn Ctrl+C into an error of its own.
    words = ["run", str(script), *_settings(host, port, headless)]
    with cli.main.make_context("streamlit", words) as context:
        cli.main.invoke(context)
