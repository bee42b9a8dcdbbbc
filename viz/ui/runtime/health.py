"""The container's health check. It fails unless the server on this machine answers."""

import os
import sys
from http import HTTPStatus
from http.client import HTTPConnection


def is_healthy() -> bool:
    base = os.environ.get("STREAMLIT_SERVER_BASE_URL_PATH", "").strip("/")
    port = int(os.environ.get("STREAMLIT_SERVER_PORT", "8501"))
    server = HTTPConnection("127.0.0.1", port, timeout=8)  # urllib would go through HTTP_PROXY
    try:
        server.request("GET", f"/{base}/_stcore/health" if base else "/_stcore/health")
        return server.getresponse().status == HTTPStatus.OK
    except OSError:
        return False


if __name__ == "__main__":
    sys.exit(0 if is_healthy() else 1)
