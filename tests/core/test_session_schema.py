import httpx

from slowwave.records.scope import FIELDS
from tests.world import texts


def test_the_schema_of_a_posted_session_names_its_fields_and_its_example_becomes_memory(world):
    headers = {"Authorization": f"Bearer {world.key('agent', 'bot')['key']}"}
    api = httpx.get(f"{world.server.url}/api/v1/openapi.json", headers=headers, trust_env=False).json()
    schema = api["paths"]["/api/v1/sessions"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert schema["required"] == ["messages"]
    assert {"id", "tenant", "ended_at", *FIELDS} <= schema["properties"].keys()
    assert {"id", "role", "content", "name"} <= schema["properties"]["messages"]["items"]["properties"].keys()
    world.consolidate(*schema["examples"])
    assert texts(world.memories()) == ["I prefer tables to charts."]
