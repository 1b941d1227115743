"""Slowwave turns finished AI-agent sessions into memory that can be trusted."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slowwave.harnesses.memory import Slowwave as Slowwave

__version__ = "0.2.0"

# These libraries call home unless told otherwise, and read the switches when they are imported.
for _name, _value in {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
    "LITELLM_MODE": "PRODUCTION",
    "ORT_DISABLE_TELEMETRY": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}.items():
    os.environ.setdefault(_name, _value)


def __getattr__(name: str) -> object:
    """Import the client on first use, which keeps it out of every command and hook."""
    if name != "Slowwave":
        raise AttributeError(f"module 'slowwave' has no attribute {name!r}")
    from slowwave.harnesses.memory import Slowwave

    return Slowwave
