"""Two pinned buffers that take turns: the CPU works on one while the GPU copies the other."""

from __future__ import annotations

from typing import Any

BUFFER_BYTES = 4 << 20


class PinnedPair:
    """For one stream. Small copies share a buffer, so none waits until that comes round again."""

    def __init__(self, cuda: Any, stream: Any) -> None:
        self._stream = stream
        self._buffers = [cuda.alloc_pinned_memory(BUFFER_BYTES) for _ in range(2)]
        self._last_uses = [cuda.Event(disable_timing=True) for _ in range(2)]
        self._turn = 0
        self._used = 0

    def take(self, nbytes: int) -> int:
        """The address of room that no queued copy uses. It lasts until two turns later."""
        if self._used + nbytes > BUFFER_BYTES:
            self._last_uses[self._turn].record(self._stream)
            self._turn, self._used = 1 - self._turn, 0
            self._last_uses[self._turn].synchronize()
        address: int = self._buffers[self._turn].ptr + self._used
        self._used += nbytes
        return address

    def wait_for_last_turn(self) -> None:
        self._last_uses[1 - self._turn].synchronize()
