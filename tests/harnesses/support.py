def write(world, text, kind="fact", **fields):
    """A published memory of ana's. Returns its id."""
    result = world.client.post("/memories", {"text": text, "kind": kind, "user": "ana"} | fields)
    if result["outcome"] == "queued":
        world.client.post(f"/proposals/{result['id']}/approve")
    return result["id"]


def stored(world):
    with world.service.read() as uow:
        return [transcript.session for transcript in uow.transcripts.all()]


def said(world):
    return sorted(turn.text for session in stored(world) for turn in session.turns if turn.author == "human")
