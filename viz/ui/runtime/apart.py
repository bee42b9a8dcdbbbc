"""Running one call in a process of its own.

resvg holds Python's lock while it draws, so in the server one person's GIF would stall the room.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from stridelens.ops.base.errors import Error

_places = threading.Semaphore(2)  # bounds the memory that exports take together


def call(make: Callable[[], bytes]) -> bytes:
    """`make` must pickle. multiprocessing would run Streamlit's script again in the process."""
    # A clone that is not installed must be found too.
    folders = [
        str(Path(str(sys.modules["stridelens"].__file__)).parents[1]),
        os.environ.get("PYTHONPATH"),
    ]
    with _places:
        done = subprocess.run(
            [sys.executable, "-m", __name__],
            input=pickle.dumps(make),
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, folders))},
        )
    if done.returncode:
        raise Error("The server could not draw it. Try a smaller width.")
    if isinstance(result := pickle.loads(done.stdout), Error):
        raise result
    return bytes(result)


def _answer(make: Callable[[], bytes]) -> bytes | Error:
    try:
        return make()
    except Error as error:
        return error


if __name__ == "__main__":
    pickle.dump(_answer(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
