"""Prefect flows. Prefect sees ids and counts, never text."""

from slowwave.runtime.home import Home
from slowwave.runtime.logs import configure_logs, is_json

if is_json():  # Prefect starts a process for each run, and this is the first of our code that it runs.
    configure_logs(Home())
