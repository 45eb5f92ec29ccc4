"""A generated program on a device: its arguments going in, and its status coming back."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

from spark_gpu.codegen.source import Program
from spark_gpu.device.base import Argument, Buffer, Device
from spark_gpu.engine.any_column import WORD, download_words, upload_structs
from spark_gpu.engine.batch import INDEX_WIDTH

Arguments: TypeAlias = Mapping[Any, Sequence[Argument]]
"""The words of each parameter, by its key."""

# StatusWord and FAILURE_SITE_BITS in kernels/pipeline.h.
_FAILURE, _ARENA_BYTES, _NEW_GROUPS, _ANSWER, _FIRST_TALLY = range(5)
_FAILURE_SITE_BITS = 24


class Kernels:
    """A program with its constants on the device. Tasks share it."""

    def __init__(self, device: Device, program: Program) -> None:
        self._program = program
        texts = {
            key: device.upload(value)
            for key, value in program.constants.items()
            if isinstance(value, bytes)
        }
        device.synchronize()
        self.heaps = tuple(texts.values())
        """The bytes of string literals, which results may point into."""
        self._defaults: dict[Hashable, Sequence[Argument]] = {
            parameter.key: (None,) * parameter.words for parameter in program.parameters
        }
        for key, value in program.constants.items():
            self._defaults[key] = (value,) if isinstance(value, int) else (texts[key], len(value))

    def takes(self, key: Hashable) -> bool:
        return key in self._defaults

    def launch(self, device: Device, kernel: str, blocks: int, arguments: Arguments) -> None:
        """A parameter that is not given is zero, for the kernels that do not use it."""
        words = [
            word for key, default in self._defaults.items() for word in arguments.get(key, default)
        ]
        if self._program.indirect:
            words = [upload_structs(device, [words])]
        device.load(self._program.text).launch(kernel, blocks, *words)


class Status:
    """What one launch over some items reports. Reading it waits for the launch."""

    def __init__(self, device: Device, items: int, tallies: int) -> None:
        self._device = device
        self.items = items
        self.blocks = device.blocks_for(items)
        self._first_block = _FIRST_TALLY + tallies
        self._buffer = device.filled((self._first_block + self.blocks) * WORD)
        self._downloaded: list[int] = []

    @property
    def run(self) -> tuple[Argument, ...]:
        """The words of a `Run`."""
        return self.items, self._buffer

    def arena(self, memory: Buffer) -> tuple[Argument, ...]:
        """The words of an `Arena` whose use is reported here."""
        return memory, memory.nbytes, self._buffer.slice(_ARENA_BYTES * WORD)

    @property
    def _words(self) -> list[int]:
        self._downloaded = self._downloaded or download_words(self._device, self._buffer)
        return self._downloaded

    @property
    def failure(self) -> tuple[int, int] | None:
        """The lowest row that failed, and the site where it did."""
        word = self._words[_FAILURE]
        return divmod(~word, 1 << _FAILURE_SITE_BITS) if word else None

    @property
    def arena_bytes(self) -> int:
        return self._words[_ARENA_BYTES]

    @property
    def new_groups(self) -> int:
        return self._words[_NEW_GROUPS]

    @property
    def answer(self) -> int:
        return self._words[_ANSWER]

    @property
    def tallies(self) -> list[int]:
        return self._words[_FIRST_TALLY : self._first_block]

    def kept(self) -> tuple[int, Buffer | None]:
        """How many items `keep_in_order` kept, and their positions unless they are the first."""
        by_block = self._words[self._first_block :]
        kept = sum(by_block)
        if kept in (self.items, by_block[0]):
            return kept, None
        index = self._device.allocate(kept * INDEX_WIDTH)
        counts = self._buffer.slice(self._first_block * WORD)
        module = self._device.load('#include "close_gaps.h"')
        module.launch("close_gaps", self.blocks, self.items, counts, index)
        return kept, index
