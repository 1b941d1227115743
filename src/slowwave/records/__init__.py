"""The typed records that every layer shares. No I/O."""

from typing import Any

Json = dict[str, Any]
