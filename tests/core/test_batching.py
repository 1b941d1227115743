import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from slowwave.batching import Batcher


@pytest.mark.parametrize("last", [3, 0])
def test_callers_that_arrive_during_a_batch_share_the_next_and_its_error(last):
    batches, started = [], threading.Event()

    def run(numbers):
        batches.append(sorted(numbers))
        started.set()
        while numbers == [1] and len(batcher._waiting) < 2:
            time.sleep(0.001)
        return [6 // number for number in numbers]

    batcher = Batcher(run)
    with ThreadPoolExecutor(3) as pool:
        first = pool.submit(batcher, 1)
        assert started.wait(30)
        later = [pool.submit(batcher, number) for number in (2, last)]
    assert first.result() == 6 and batches == [[1], sorted([2, last])]
    if last:
        assert [each.result() for each in later] == [3, 2]
    else:
        assert all(isinstance(each.exception(), ZeroDivisionError) for each in later)
    assert batcher(6) == 1
