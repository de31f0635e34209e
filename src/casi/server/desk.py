"""The photos that are open."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException

from casi.server import limits
from casi.server.document import Document

_GONE = "This photo is no longer open. Open it again."


class Desk:
    """Past the limit, the photo that was used longest ago makes room, but never one with unsaved work."""

    def __init__(self) -> None:
        self._documents: dict[str, Document] = {}
        self._lock = threading.Lock()

    def open(self, read: Callable[[], Document]) -> Document:
        with self._lock:
            self._refuse_if_full(sum(each.holds_work for each in self._documents.values()))
        document = read()
        with self._lock:
            for each in list(self._documents.values()):
                if len(self._documents) >= limits.OPEN_PHOTOS and each.lock.acquire(blocking=False):
                    if not each.holds_work:
                        self._documents.pop(each.id).history.close()
                    each.lock.release()
            self._refuse_if_full(len(self._documents))
            self._documents[document.id] = document
        return document

    @contextmanager
    def using(self, identifier: str) -> Iterator[Document]:
        """The document, for the caller alone."""
        with self._lock:
            if identifier not in self._documents:
                raise HTTPException(404, _GONE)
            document = self._documents[identifier] = self._documents.pop(identifier)
        with document.lock:
            with self._lock:  # Another caller may be moving it to the end, or may have closed it.
                if identifier not in self._documents:
                    raise HTTPException(404, _GONE)
            yield document

    def close(self, identifier: str, discard: bool) -> None:
        with self.using(identifier) as document, self._lock:
            if document.holds_work and not discard:
                raise HTTPException(409, "discard: this photo has unsaved work.")
            self._documents.pop(identifier).history.close()

    def unsaved(self) -> int:
        return sum(each.unsaved for each in list(self._documents.values()))

    @staticmethod
    def _refuse_if_full(count: int) -> None:
        if count >= limits.OPEN_PHOTOS:
            raise HTTPException(
                409, f"{count} photos are open and in use, which is the limit. Save or close one."
            )
