"""The record in DuckDB, the vector index in LanceDB, and the cache over both.

Other packages import only the names below. They open a `UnitOfWork` on the `Store` and use its repositories.
"""

from slowwave.store.filters import MemoryFilter
from slowwave.store.ids import Ids
from slowwave.store.memories import Order
from slowwave.store.restore import restoring
from slowwave.store.sessions import Due, Queue
from slowwave.store.spend import Entry as SpendEntry
from slowwave.store.spend import SpendLedger
from slowwave.store.store import Store
from slowwave.store.unit_of_work import UnitOfWork

__all__ = [
    "Due",
    "Ids",
    "MemoryFilter",
    "Order",
    "Queue",
    "SpendEntry",
    "SpendLedger",
    "Store",
    "UnitOfWork",
    "restoring",
]
