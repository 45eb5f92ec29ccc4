"""Encodes slices of rows as the pages of one row group. kernels/io/parquet/write/ does the work.

Between kernels, NumPy turns the sizes that one has found into the places where the next writes.
"""

from __future__ import annotations

from collections.abc import Sequence
from random import getrandbits
from typing import Any, NamedTuple

import numpy as np

from spark_gpu.device.base import Buffer, Device
from spark_gpu.device.headers import declared_constant, declared_struct
from spark_gpu.device.structs import Argument, Record
from spark_gpu.io.parquet.write.compression import compress_and_seal
from spark_gpu.io.parquet.write.schema import LAYOUT, Leaf, records_of
from spark_gpu.io.parquet.write.slices import PAGE_ROWS, SlicedRows
from spark_gpu.io.parquet.write.tables import (
    SOURCE,
    Table,
    download,
    launch_by_block,
    numbered,
    padded,
    starts,
    upload,
    zeroed,
)
from spark_gpu.plan.operators import Files

_BOUNDS = "io/parquet/write/bounds.h"
_Chunk = declared_struct(LAYOUT, "ChunkState")
_Page = declared_struct(LAYOUT, "PageState")
_Slice = declared_struct(LAYOUT, "Slice")
_ChunkBounds = declared_struct(_BOUNDS, "ChunkBounds")
_AnyExtremes = declared_struct(_BOUNDS, "AnyExtremes")
_LongRun = declared_struct("io/parquet/write/rle.h", "LongRun")
_PAGE_BOUND_BYTES = declared_constant(_BOUNDS, "PAGE_BOUND_BYTES")

_CODE_BYTES = 4


class EncodedSlice(NamedTuple):
    stored: Buffer
    pages: Table
    bounds: Table
    """For each page its lower and its upper bound, each as a byte for its size and its bytes."""


class _Work:
    """The kernels' `Slice`, whose arrays are added as their sizes become known."""

    def __init__(self, device: Device, leaves: Buffer, chunks: Table, pages: Table) -> None:
        self.device, self.chunks, self.pages = device, chunks, pages
        self.arrays: dict[str, Any] = dict.fromkeys(
            ("definitions", "repetitions", "values", "codes", "slots", "dictionaries")
        )
        self.arrays["leaves"] = leaves

    def upload_tables(self) -> None:
        self.arrays["chunks"] = upload(self.device, self.chunks)
        self.arrays["pages"] = upload(self.device, self.pages)

    def download_pages(self) -> None:
        self.pages = download(self.device, _Page, self.arrays["pages"])

    def for_pages(self, kernel: str, **arguments: Argument) -> None:
        launch_by_block(self.device, kernel, len(self.pages), slice=self._record(), **arguments)

    def for_chunks(self, kernel: str, **arguments: Argument) -> None:
        blocks = self.device.blocks_for(len(self.chunks))
        self.device.load(SOURCE).launch(kernel, blocks, slice=self._record(), **arguments)

    def _record(self) -> Record:
        return _Slice.new(leaf_count=len(self.chunks), page_count=len(self.pages), **self.arrays)


class PageEncoder:
    """For one band of leaves. Keeps their dictionaries and bounds from one slice to the next."""

    def __init__(self, device: Device, files: Files, leaves: Sequence[Leaf]) -> None:
        self._device, self._files = device, files
        self._leaves, self._steps = map(device.upload_records, records_of(leaves))
        self._columns = np.array([leaf.column for leaf in leaves])
        self._held_widths = np.array([leaf.held_width for leaf in leaves])
        levels = np.array([(leaf.max_repetition, leaf.max_definition) for leaf in leaves])
        self._level_bits = _bit_lengths(levels)
        self._chunks = zeroed(_Chunk, len(leaves))
        self._chunks["uses_dictionary"] = [
            files.dictionary and leaf.may_use_dictionary for leaf in leaves
        ]
        self._dictionaries = device.allocate(0)
        self._bounds = device.filled(len(leaves) * _ChunkBounds.size)

    @property
    def dictionary_bytes(self) -> int:
        """The PLAIN size of the dictionaries that are yet to be written."""
        return int(self._chunks["dictionary_bytes"] @ self._chunks["uses_dictionary"])

    @property
    def held_bytes(self) -> int:
        return self._dictionaries.nbytes + self._bounds.nbytes

    def chunk_bounds(self) -> list[tuple[bytes, bytes] | None]:
        return [
            (each.low[: each.low_size], each.high[: each.high_size]) if each.is_set else None
            for each in _ChunkBounds.unpack(self._device.download(self._bounds))
        ]

    def encode(self, rows: SlicedRows, columns: Buffer, ends_row_group: bool) -> EncodedSlice:
        """A dictionary's page comes with the slice in which its chunk stops using it.

        `columns` holds the batch's `AnyColumn`s. There may be no rows, if a dictionary is left.
        """
        work = _Work(self._device, self._leaves, self._chunks, self._plan_pages(rows))
        self._shred(work, columns)
        bounds = self._find_bounds(work)
        old_dictionaries = self._dictionaries  # the values point into it
        self._extend_dictionaries(work, ends_row_group)

        chunks, pages = work.chunks, work.pages
        dictionaries, entries = chunks["first_page"], chunks["dictionary_entries"]
        pages["entries"][dictionaries] = pages["values"][dictionaries] = entries
        pages["plain_bytes"][dictionaries] = chunks["dictionary_bytes"]
        is_written = pages["entries"] > 0
        is_written[dictionaries] &= ends_row_group | (chunks["uses_dictionary"] == 0)
        work.pages = pages[is_written]
        bodies = self._write_bodies(work)
        pages, self._chunks = work.pages, chunks
        del work, old_dictionaries
        stored, pages = compress_and_seal(self._device, self._files.codec, pages, bodies)
        return EncodedSlice(stored, pages, bounds[is_written])

    def _plan_pages(self, rows: SlicedRows) -> Table:
        """All the pages of a chunk have as many rows, but for the last, which takes the rest."""
        chunks, total = self._chunks, rows.batch.rows
        fitting = total * self._files.page_bytes // np.maximum(rows.column_bytes, 1)
        page_rows = np.clip(fitting, 1, PAGE_ROWS)[self._columns]
        data_pages = np.maximum(min(total, 1), (total + page_rows // 2) // page_rows)
        chunks["pages"] = data_pages + 1
        chunks["first_page"] = starts(chunks["pages"])
        leaf, nth = numbered(chunks["pages"])
        pages = zeroed(_Page, len(leaf))
        pages["leaf"] = leaf
        pages["first_row"] = np.maximum(nth - 1, 0) * page_rows[leaf]
        rest = total - pages["first_row"]
        pages["rows"] = np.where(nth == data_pages[leaf], rest, page_rows[leaf] * (nth > 0))
        pages["entries"] = pages["rows"]
        kept_entries = chunks["dictionary_entries"] * chunks["uses_dictionary"]
        pages["entries"][chunks["first_page"]] = kept_entries
        return pages

    def _shred(self, work: _Work, columns: Buffer) -> None:
        device, chunks = self._device, work.chunks
        if self._level_bits[:, 0].any():
            work.upload_tables()
            work.for_pages("count_entries", columns=columns, steps=self._steps)
            work.download_pages()
        pages = work.pages
        entries = np.add.reduceat(pages["entries"], chunks["first_page"])
        value_bytes = padded(entries * self._held_widths)
        chunks["entries_at"], chunks["values_at"] = starts(entries), starts(value_bytes)
        pages["first"] = starts(pages["entries"]) - chunks["entries_at"][pages["leaf"]]
        chunks["slot_bits"] = _bit_lengths(entries + entries // 2 + 1)
        slots = chunks["uses_dictionary"] << chunks["slot_bits"]
        chunks["slots_at"] = starts(slots)
        work.arrays |= {
            "definitions": device.allocate(entries.sum()),
            "repetitions": device.allocate(entries.sum()),
            "values": device.allocate(value_bytes.sum()),
            "codes": device.allocate(entries.sum() * _CODE_BYTES),
            "slots": device.filled(slots.sum() * _CODE_BYTES, 0xFF),
            "dictionaries": self._dictionaries,
        }
        work.upload_tables()
        work.for_pages("shred_pages", columns=columns, steps=self._steps)

    def _find_bounds(self, work: _Work) -> Table:
        shape = len(work.pages), 2, 1 + _PAGE_BOUND_BYTES
        found = self._device.filled(int(np.prod(shape)))
        extremes = self._device.allocate(len(work.pages) * _AnyExtremes.size)
        arguments = {"extremes": extremes, "page_bounds": found, "chunk_bounds": self._bounds}
        work.for_pages("bound_pages", **arguments)
        work.for_chunks("bound_chunks", **arguments)
        return np.frombuffer(self._device.download(found), np.uint8).reshape(shape)

    def _extend_dictionaries(self, work: _Work, ends_row_group: bool) -> None:
        work.for_pages("hash_values", seed=getrandbits(64))
        work.for_pages("count_new_values")
        page_bytes = self._files.page_bytes
        work.for_chunks("choose_encodings", page_bytes=page_bytes, ends_row_group=ends_row_group)
        work.download_pages()
        chunks = work.chunks = download(self._device, _Chunk, work.arrays["chunks"])
        string_bytes = chunks["dictionary_bytes"] * (self._held_widths > 8)
        sizes = padded(chunks["dictionary_entries"] * self._held_widths + string_bytes)
        chunks["dictionary_at"] = starts(sizes)
        work.arrays["dictionaries"] = self._dictionaries = self._device.allocate(sizes.sum())
        work.upload_tables()
        work.for_pages("extend_dictionaries")

    def _write_bodies(self, work: _Work) -> Buffer:
        pages = work.pages
        entries = pages["entries"] * (pages["rows"] > 0)
        level_bytes = _most_hybrid_bytes(entries[:, None], self._level_bits[pages["leaf"]]).sum(1)
        has_codes = (pages["code_bits"] > 0) & (pages["rows"] > 0)
        code_bytes = _most_hybrid_bytes(pages["values"], pages["code_bits"])
        sizes = padded(level_bytes + np.where(has_codes, code_bytes, pages["plain_bytes"]))
        run_counts = entries // 8 + 1
        pages["body_at"], pages["runs_at"] = starts(sizes), starts(run_counts)
        bodies = self._device.allocate(sizes.sum())
        runs = self._device.allocate(run_counts.sum() * _LongRun.size)
        work.upload_tables()
        work.for_pages("encode_pages", runs=runs, bodies=bodies)
        work.download_pages()
        return bodies


def _bit_lengths(numbers: Table) -> Table:
    exponents: Table = np.frexp(numbers)[1]
    return exponents.astype(np.int64)


def _most_hybrid_bytes(count: Table, bits: Table) -> Table:
    """At worst each eight numbers have a header of their own. A length or a width comes first."""
    sizes: Table = (4 + (count // 8 + 1) * (bits + 1)) * (bits > 0)
    return sizes
