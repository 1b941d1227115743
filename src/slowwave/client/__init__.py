"""The one way to the server, for commands, flows and adapters. It leaves pydantic out, so that hooks start fast."""

from slowwave.client.api import Api, ContextFields, Json
from slowwave.client.transport import PREFIX, REQUEST_ID, Client

__all__ = ["PREFIX", "REQUEST_ID", "Api", "Client", "ContextFields", "Json"]
