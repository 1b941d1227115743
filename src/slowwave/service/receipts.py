"""An erasure's receipt, kept for a day in case its answer is lost and the request comes again.

It names the person and their sessions, so it is encrypted under the request's id, which is not stored.
"""

from base64 import urlsafe_b64encode
from datetime import datetime, timedelta
from hashlib import sha256

from cryptography.fernet import Fernet

from slowwave.records.lifecycle import Chore
from slowwave.service.operation import Operation
from slowwave.store.record import Database
from slowwave.store.tables import CHORES, Table

_KEPT_FOR = timedelta(days=1)
_PREFIX = "receipt."


class Sealed(Chore):
    receipt: str


_SEALED = Table(CHORES.name, Sealed)


def keep(op: Operation, shelf: str, receipt: str) -> None:
    if request := op.caller.request:
        sealed = _cipher(request).encrypt(receipt.encode()).decode()
        op.db.put(_SEALED, Sealed(id=_PREFIX + op.db.digest(request, shelf), receipt=sealed))


def kept(op: Operation, shelf: str) -> bytes | None:
    """The receipt that this same request got for this shelf."""
    if (request := op.caller.request) and (row := op.db.get(_SEALED, _PREFIX + op.db.digest(request, shelf))):
        return _cipher(request).decrypt(row.receipt)
    return None


def drop_old(database: Database, at: datetime) -> None:
    for row in database.find(_SEALED, "WHERE starts_with(id, ?)", _PREFIX):
        if abs(at - row.at) > _KEPT_FOR:
            database.delete(_SEALED, row.id)


def _cipher(request: str) -> Fernet:
    return Fernet(urlsafe_b64encode(sha256(request.encode()).digest()))
