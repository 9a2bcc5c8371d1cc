"""Keeps arrays alive while queued GPU work uses them."""

import atexit
import os
import threading
import time
from collections import Counter, deque
from collections.abc import Sequence

from ._core import DeviceError, Event, Stream, Tensor

# A loop that drops an array on each turn can run far ahead of the GPU. Past both of these bounds
# the caller waits for the oldest work, which leaves the GPU enough to stay busy.
_MOST_BYTES = 2**31
_MOST_CALLS = 4

_SWEEP_SECONDS = 0.01
# Compute Sanitizer's racecheck can hang if one thread frees while another launches.
_IS_SANITIZED = "NV_SANITIZER_INJECTION_PORT_BASE" in os.environ


#: An array's address and its bytes.
_Block = tuple[int, int]


class _Retention:
    def __init__(self) -> None:
        self._pending: deque[tuple[Event, list[_Block], Sequence[Tensor]]] = deque()
        # A loop over the same arrays holds no more memory with each turn.
        self._holds: Counter[_Block] = Counter()
        self._bytes = 0
        # Reentrant, since the garbage collector may free a plan at any point.
        self._lock = threading.RLock()
        self._has_pending = threading.Event()
        self._sweeper: threading.Thread | None = None
        self._may_sweep = not _IS_SANITIZED

    def retain(self, tensors: Sequence[Tensor], stream: Stream, gpu: int) -> None:
        """Holds `tensors` until the work that is now queued on `stream` has ended."""
        event = stream.mark(gpu)
        if event is None:  # Being captured: the graph's owner keeps its arrays.
            return
        blocks = [(tensor.data_ptr, tensor.nbytes) for tensor in tensors]
        with self._lock:
            self._drop_finished()
            for block in blocks:
                self._bytes += 0 if block in self._holds else block[1]
                self._holds[block] += 1
            self._pending.append((event, blocks, tensors))
            is_far_ahead = self._bytes > _MOST_BYTES and len(self._pending) > _MOST_CALLS
            oldest = self._pending[0][0] if is_far_ahead else None
            if not self._has_pending.is_set():
                self._wake_sweeper()
        if oldest is not None:
            oldest.wait()

    def _drop_finished(self) -> None:
        while self._pending:
            entry = self._pending.popleft()
            if not entry[0].is_done():
                self._pending.appendleft(entry)
                return
            for block in entry[1]:
                self._holds[block] -= 1
                if self._holds[block] == 0:
                    del self._holds[block]
                    self._bytes -= block[1]

    def _wake_sweeper(self) -> None:
        self._has_pending.set()
        if self._sweeper is None and self._may_sweep:
            self._sweeper = threading.Thread(target=self._sweep, name="planum", daemon=True)
            self._sweeper.start()

    def _sweep(self) -> None:
        """Lets go of the last arrays, after which no further call may come."""
        while self._has_pending.wait():
            time.sleep(_SWEEP_SECONDS)
            with self._lock:
                if not self._may_sweep:
                    return
                try:
                    self._drop_finished()
                except DeviceError:  # The GPU has failed, and the next call will say so.
                    self._pending.clear()
                    self._holds.clear()
                    self._bytes = 0
                if not self._pending:
                    self._has_pending.clear()

    def stop_sweeping(self) -> None:
        """PyTorch drops the GIL as it frees a tensor, and aborts if Python has ended meanwhile."""
        self._may_sweep = False
        # A forked child has no sweeper, and may have inherited a held lock.
        if self._sweeper is not None and self._sweeper.is_alive():
            with self._lock:  # Waits for a sweep that is under way.
                pass


_retention = _Retention()
atexit.register(_retention.stop_sweeping)
retain = _retention.retain
