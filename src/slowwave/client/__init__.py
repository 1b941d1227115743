"""The one way to the server, for commands, flows and adapters. It leaves pydantic out, so that hooks start fast."""

from slowwave.client.api import ContextFields, Json, ServerApi
from slowwave.client.transport import PREFIX, REQUEST_ID, Client

__all__ = ["PREFIX", "REQUEST_ID", "Client", "ContextFields", "Json", "ServerApi"]
