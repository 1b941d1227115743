import numpy as np
import pytest

from slowwave.errors import Unavailable
from slowwave.extract.remote_embedder import BATCH, LiteLLMEmbedder
from tests import scripted_model as script


def test_texts_become_unit_rows_in_order_and_in_batches():
    texts = [str(n) for n in range(BATCH + 2)]
    with script.ScriptedModel(embed=lambda text: [int(text), 1], faults=[script.rate_limited()]) as model:
        vectors = LiteLLMEmbedder(model.name, model.url).embed(texts)
    assert [len(request.inputs) for request in model.requests] == [BATCH, BATCH, 2]
    assert vectors.dtype == np.float32 and np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert np.allclose(vectors[:, 0] / vectors[:, 1], range(len(texts)))


@pytest.mark.parametrize(
    ("scripting", "cause"),
    [
        ({"fault": script.WRONG_KEY}, "API key"),
        ({"fault": script.SERVER_ERROR}, "HTTP 500"),
        ({"embed": lambda _: [0, 0]}, "no direction"),
        ({"embed": lambda text: [1] * len(text)}, "one vector for each"),
    ],
)
def test_a_failure_is_unavailable_and_names_its_cause(scripting, cause):
    with script.ScriptedModel(**scripting) as model, pytest.raises(Unavailable, match=cause) as raised:
        LiteLLMEmbedder(model.name, model.url).embed(["a", "bc"])
    assert script.KEY not in str(raised.value) and len(model.requests) <= 3
