"""Costly results that training works out and prediction needs again, kept on disk so that memory stays flat."""

from copy import copy
from threading import Lock
from typing import Self

import numpy as np

from phylocrf.dataset.store import MEMO_ROW, Store

_ROOM = 400_000_000  # bytes: the network's scores for the largest sample of training, at ten to the base


class StoredMemo:
    """A Memo in one row of a store. Once it has no more room, it keeps nothing."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._places: dict[bytes, tuple[int, int]] = {}
        self._room, self._writing = _ROOM, Lock()

    def read_only(self) -> Self:
        memo = copy(self)
        memo._room = 0
        return memo

    def recall(self, key: bytes) -> np.ndarray | None:
        return self._store.read(*self._places[key]) if key in self._places else None

    def keep(self, key: bytes, values: np.ndarray) -> None:
        with self._writing:
            if values.nbytes <= self._room:
                address = MEMO_ROW + _ROOM - self._room
                self._store.write(address, values.ravel())
                self._places[key] = address, values.nbytes
                self._room -= values.nbytes
