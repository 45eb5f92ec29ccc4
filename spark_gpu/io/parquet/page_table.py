"""Lists the pages of a batch's column chunks, before any of their bytes go to the device."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from numpy.typing import NDArray

from spark_gpu.device.base import Device
from spark_gpu.device.headers import declared_enum, declared_struct
from spark_gpu.device.structs import Record
from spark_gpu.io.errors import LeaveToSpark
from spark_gpu.io.extents import Extents
from spark_gpu.io.parquet.conversions import Conversion

_HEADER, LAYOUT = "io/parquet/page_table.h", "io/parquet/layout.h"
SOURCE = f'#include "{_HEADER}"'
_Stored = declared_struct(_HEADER, "StoredColumns")
_Survey = declared_struct(_HEADER, "Survey")
_Format = declared_struct(LAYOUT, "Format")
Page = declared_struct(LAYOUT, "Page")
_Fault = declared_enum(LAYOUT, "Fault")

FAULTS = {
    _Fault.BAD_HEADER: "a malformed page header",
    _Fault.BAD_SIZE: "a page of an impossible size",
    _Fault.BAD_ENCODING: "a page of an unexpected type or encoding",
    _Fault.BAD_SNAPPY: "malformed Snappy data",
    _Fault.BAD_LEVELS: "malformed levels",
    _Fault.BAD_VALUES: "malformed values",
    _Fault.BAD_INDEX: "malformed dictionary indices",
    _Fault.OUT_OF_RANGE: "a value that Spark would rebase, truncate or refuse",
}


@dataclass(frozen=True, slots=True)
class StoredColumns:
    """Some leaf columns of one or more row groups, as they are stored in the files."""

    names: Sequence[str]
    conversions: Sequence[Conversion]
    chunks: NDArray[Any]
    """By row group and then by column. Each starts at an offset in the extents' memory."""
    extents: Extents
    are_exact: bool = False
    """Whether bytes after a chunk's last row are a fault. They show a wrong offset index."""

    def check(self, reports: Sequence[Any]) -> None:
        """Takes a `Survey` or an `Outcome` for each column."""
        for name, report in zip(self.names, reports, strict=True):
            if report.fault:
                raise LeaveToSpark(f"column {name} has {FAULTS[report.fault]}")


def _format_of(conversion: Conversion) -> Record:
    return _Format.new(
        form=conversion.form,
        stored_width=conversion.stored_width,
        definition_level=conversion.nesting.valid_from[-1],
        repetition_level=conversion.nesting.lists,
        is_nested=conversion.leaf.nested,
        delta_encodings=conversion.delta_encodings,
    )


class PageTable:
    """Its buffers are on the device for metadata."""

    def __init__(self, device: Device, stored: StoredColumns) -> None:
        self.device = device = device.for_metadata
        self.stored = device.lend(stored.extents.memory)
        self.formats = list(map(_format_of, stored.conversions))
        row_groups, columns = stored.chunks.shape
        arguments = _Stored.new(
            bytes=self.stored,
            chunks=device.upload(stored.chunks.tobytes()),
            formats=device.upload_records(self.formats),
            row_groups=row_groups,
            columns=columns,
            are_exact=stored.are_exact,
        )
        module, blocks = device.load(SOURCE), device.blocks_for(columns)
        surveys = device.allocate(columns * _Survey.size)
        module.launch("survey_columns", blocks, stored=arguments, surveys=surveys)
        self.surveys = _Survey.unpack(device.download(surveys))
        stored.check(self.surveys)
        *self.first_pages, self.count = accumulate((each.pages for each in self.surveys), initial=0)
        self.pages = device.allocate(self.count * Page.size)
        module.launch("list_pages", blocks, stored=arguments, surveys=surveys, pages=self.pages)
