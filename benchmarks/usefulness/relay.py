"""The model endpoint whose requests and replies are files."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress


@contextmanager
def relay(options, folder):
    """Yield the address of an endpoint that answers from this folder, or `--api-base` if that is given."""
    if options.api_base:
        yield options.api_base
        return
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [
        sys.executable,
        options.relay,
        folder,
        "--port",
        str(port),
        *["--replay"] * (not options.record),
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while not _listens(port):
                if process.poll() is not None:
                    sys.exit(f"{options.relay} did not start.")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def _listens(port):
    with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
