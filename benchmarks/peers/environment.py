"""The peers' own Python environment, and a system's process in it."""

import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

FOLDER = Path(tempfile.gettempdir()) / "slowwave-peers"
PEERS = ["mem0ai==2.2.1", "langmem==0.0.30", "langchain-openai", "orjson", "psycopg[binary,pool]"]
QUIET = {"MEM0_TELEMETRY": "False", "LANGSMITH_TRACING": "false", "ANONYMIZED_TELEMETRY": "False"}


def peers_python(folder):
    """Return the environment's Python, after installing the peers if it is new."""
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
    return python


@contextmanager
def running(python, system, task, job):
    """Run a task of systems.py in a folder of its own, with pipes to its input and output."""
    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile() as file:
        pickle.dump(job | {"folder": folder}, file)
        file.flush()
        command = [python, Path(__file__).with_name("systems.py"), system, task, file.name]
        environment = {"PYTHONPATH": str(Path(__file__).parents[2])} | os.environ | QUIET
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
            yield process
    if process.returncode:
        sys.exit(f"{system} failed at {task}.")
