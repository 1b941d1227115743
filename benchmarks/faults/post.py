"""Posts the sessions of a file one by one, as a harness does."""

import json
import sys
from pathlib import Path

from slowwave.client import Client
from slowwave.errors import SlowwaveError

if __name__ == "__main__":
    try:
        with Client() as client:
            for line in Path(sys.argv[1]).read_text().splitlines():
                client.post("/sessions", json.loads(line))
    except SlowwaveError as error:
        sys.exit(f"Error: {error}")
