"""Decodes column chunks on the device: stored pages go up, and columns come out.

kernels/parquet/layout.h declares the structs whose words are written and read here.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from spark_gpu.device.base import PADDING, Argument, Buffer, Device
from spark_gpu.engine.any_column import WORD, aligned, download_words, upload_structs
from spark_gpu.engine.batch import INDEX_WIDTH, Column
from spark_gpu.engine.columns import MAX_ROWS
from spark_gpu.engine.parquet.codecs import expand
from spark_gpu.engine.parquet.errors import LeaveToSpark
from spark_gpu.engine.parquet.extents import Extent, upload
from spark_gpu.engine.parquet.footer import Chunk, Codec
from spark_gpu.engine.parquet.rules import Form, Reading

_SOURCE = '#include "parquet/pages.h"'

ENCODINGS = frozenset({0, 2, 3, 4, 8})
"""PLAIN, PLAIN_DICTIONARY, RLE, BIT_PACKED (named for levels that are absent), RLE_DICTIONARY."""

_DEVICE_CODECS = {Codec.NONE: 0, Codec.SNAPPY: 1}
_BY_HOST = 2
_PAGE_WORDS = 12
_OUTCOME_WORDS = 2
_MOST_SCRATCH_BYTES = 256 << 20
_WIDEST_WAVE = 64
_FAULTS = (
    None,
    "a malformed page header",
    "a page of an impossible size",
    "a page of an unexpected type or encoding",
    "malformed Snappy data",
    "malformed definition levels",
    "malformed values",
    "malformed dictionary indices",
    "a value that Spark would rebase, truncate or refuse",
)


@dataclass(frozen=True, slots=True)
class StoredColumn:
    """A column in some row groups."""

    name: str
    reading: Reading
    chunks: Sequence[Chunk]
    extents: Sequence[Extent]

    @property
    def size(self) -> int:
        return sum(chunk.size for chunk in self.chunks)

    @property
    def suits_device(self) -> bool:
        return all(ENCODINGS.issuperset(chunk.encodings) for chunk in self.chunks)


class _Survey(NamedTuple):
    fault: int
    pages: int
    heap_bytes: int
    values: int
    has_dictionary: int
    largest_body: int
    most_rows: int


def keeps_bodies(chunk: Chunk, reading: Reading) -> bool:
    """Whether expanded pages take memory beside the values."""
    return reading.form is Form.VIEW or chunk.codec not in _DEVICE_CODECS


def decoding_bytes(chunk: Chunk, reading: Reading) -> int:
    """About the most that a chunk takes on the device, stored and decoded."""
    bodies = max(0, chunk.expanded_size) if keeps_bodies(chunk, reading) else 0
    return chunk.size + bodies + chunk.rows * (reading.type.width + INDEX_WIDTH)


def decode(device: Device, stored: Sequence[StoredColumn], room: int) -> list[Column]:
    """Takes three launches and two downloads, however many columns, chunks and pages there are.

    Scratch memory takes about half of `room`, or what one page needs.
    """
    return _Decoder(device, stored, min(room // 2, _MOST_SCRATCH_BYTES)).decode() if stored else []


class _Decoder:
    def __init__(self, device: Device, stored: Sequence[StoredColumn], scratch_bytes: int) -> None:
        self._scratch_bytes = scratch_bytes
        self._device = device
        self._module = device.load(_SOURCE)
        self._stored = stored
        self._chunks = [(column, chunk) for column in stored for chunk in column.chunks]
        self._extents = [extent for column in stored for extent in column.extents]
        self._targets: list[tuple[Argument, ...]] = []
        self._heaps: list[Buffer] = []
        self._pages = 0

    def decode(self) -> list[Column]:
        device, count = self._device, len(self._chunks)
        _uploaded, addresses = upload(device, self._extents)
        chunks = upload_structs(device, self._describe(addresses))
        surveys = self._survey(chunks)
        remaining = iter(surveys)
        columns = [
            self._allocate(column, [next(remaining) for _ in column.chunks])
            for column in self._stored
        ]
        targets = upload_structs(device, self._targets)
        pages = device.allocate(self._pages * _PAGE_WORDS * WORD)
        outcomes = device.allocate(count * _OUTCOME_WORDS * WORD)
        blocks = device.blocks_for(count)
        self._module.launch("list_pages", blocks, chunks, targets, count, pages, outcomes)
        if any(chunk.codec not in _DEVICE_CODECS for _, chunk in self._chunks):
            self._expand_on_host(pages)
        words = self._decode_pages(chunks, targets, pages, outcomes, surveys)
        self._check(words[::_OUTCOME_WORDS])
        has_nulls = iter(words[1::_OUTCOME_WORDS])
        return [
            replace(column, index_has_nulls=sum(next(has_nulls) for _ in source.chunks) > 0)
            for column, source in zip(columns, self._stored, strict=True)
        ]

    def _describe(self, addresses: Iterable[int]) -> list[tuple[Argument, ...]]:
        structs: list[tuple[Argument, ...]] = []
        places = iter(addresses)
        for column in self._stored:
            reading = column.reading
            storage = reading.form, reading.stored_width, reading.leaf.optional
            for chunk in column.chunks:
                codec = _DEVICE_CODECS.get(chunk.codec, _BY_HOST)
                structs.append((next(places), chunk.size, chunk.rows, codec, *storage))
        return structs

    def _survey(self, chunks: Buffer) -> list[_Survey]:
        device, count, width = self._device, len(self._chunks), len(_Survey._fields)
        table = device.allocate(count * width * WORD)
        self._module.launch("survey_chunks", device.blocks_for(count), chunks, count, table)
        words = download_words(device, table)
        self._check(words[::width])
        surveys = [_Survey(*words[at : at + width]) for at in range(0, len(words), width)]
        for (column, chunk), survey in zip(self._chunks, surveys, strict=True):
            if survey.heap_bytes > chunk.expanded_size:
                raise LeaveToSpark(f"the pages of column {column.name} exceed their chunk's size")
        return surveys

    def _allocate(self, stored: StoredColumn, surveys: Sequence[_Survey]) -> Column:
        """Makes room for a column, and notes where each of its chunks goes."""
        device, reading = self._device, stored.reading
        entries = sum(survey.values for survey in surveys)
        if entries > MAX_ROWS:
            raise LeaveToSpark(f"column {stored.name} has too many values for one batch")
        # A kernel may read the first value in place of a null's, so there always is one.
        width = reading.type.width
        values = device.allocate(entries * width) if entries else device.filled(width)
        heap = device.allocate(sum(survey.heap_bytes for survey in surveys))
        index = None
        may_have_nulls = any(chunk.nulls != 0 for chunk in stored.chunks)
        if may_have_nulls or any(survey.has_dictionary for survey in surveys):
            index = device.allocate(sum(chunk.rows for chunk in stored.chunks) * INDEX_WIDTH)
        scaling = [*_words(reading.factor), *_words(reading.lowest), *_words(reading.highest)]
        row = value = heap_offset = 0
        for chunk, survey in zip(stored.chunks, surveys, strict=True):
            own_heap = heap.slice(heap_offset, survey.heap_bytes)
            own_index = index and index.address + row * INDEX_WIDTH
            self._heaps.append(own_heap)
            self._targets.append((self._pages, own_heap, values, value, own_index, width, *scaling))
            self._pages += survey.pages
            row += chunk.rows
            value += survey.values
            heap_offset += survey.heap_bytes
        return Column(
            reading.type, values, None, index, (heap,) if reading.form is Form.VIEW else ()
        )

    def _expand_on_host(self, pages: Buffer) -> None:
        words = download_words(self._device, pages)
        for at in range(0, len(words), _PAGE_WORDS):
            number, codec, offset, stored_size, size, heap_offset = words[at : at + 6]
            if codec == _BY_HOST and size:
                stored = self._extents[number].data[offset : offset + stored_size]
                body = expand(self._chunks[number][1].codec, stored, size)
                self._device.write(self._heaps[number].slice(heap_offset), body)

    def _decode_pages(
        self,
        chunks: Buffer,
        targets: Buffer,
        pages: Buffer,
        outcomes: Buffer,
        surveys: list[_Survey],
    ) -> list[int]:
        device = self._device
        body_bytes = aligned(max(survey.largest_body for survey in surveys) + PADDING)
        number_bytes = aligned(max(survey.most_rows for survey in surveys) * INDEX_WIDTH)
        most_waves = device.max_blocks * -(-device.block_size // _WIDEST_WAVE)
        affordable = max(1, self._scratch_bytes // (body_bytes + number_bytes))
        waves = min(self._pages, most_waves, affordable)
        scratch = device.allocate(waves * (body_bytes + number_bytes))
        self._module.launch(
            "decode_pages",
            min(waves, device.max_blocks),
            *(chunks, targets, pages, self._pages),
            *(waves, scratch, body_bytes, number_bytes, outcomes),
        )
        return download_words(device, outcomes)

    def _check(self, faults: list[int]) -> None:
        for (column, _), fault in zip(self._chunks, faults, strict=True):
            if fault:
                raise LeaveToSpark(f"column {column.name} has {_FAULTS[fault]}")


def _words(number: int) -> tuple[int, int]:
    """The halves of an i128, each as a signed word."""
    return (number + 2**63) % 2**64 - 2**63, number >> 64
