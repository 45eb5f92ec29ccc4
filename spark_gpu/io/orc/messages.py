"""The messages of the format's orc_proto.proto, as shapes for protobuf.py.

They include parts that nothing here uses, since Spark's reader fails if those are malformed.
"""

from __future__ import annotations

from spark_gpu.io.orc.protobuf import Shape


def _bounds(kind: type) -> Shape:
    return {1: ("low", kind), 2: ("high", kind)}


_PAIR: Shape = {1: ("key", bytes), 2: ("value", bytes)}
_STATISTICS: Shape = {
    1: ("values", int),
    2: ("integers", _bounds(int)),
    3: ("floats", {**_bounds(float), 3: ("sum", float)}),
    4: ("strings", _bounds(bytes)),
    5: ("booleans", {1: ("true", [int])}),
    6: ("decimals", _bounds(bytes)),
    7: ("dates", _bounds(int)),
    8: ("binaries", {}),
    9: ("timestamps", {3: ("low", int), 4: ("high", int)}),
    10: ("has_null", int),
    12: ("collections", {}),
}
_STRIPE: Shape = {
    1: ("offset", int),
    2: ("index_size", int),
    3: ("data_size", int),
    4: ("footer_size", int),
    5: ("rows", int),
}

POSTSCRIPT: Shape = {
    1: ("footer_size", int),
    2: ("compression", int),
    3: ("block_size", int),
    4: ("version", [int]),
    5: ("metadata_size", int),
    6: ("writer_version", int),
    7: ("statistics_size", int),
    8000: ("magic", bytes),
}
FOOTER: Shape = {
    3: ("stripes", [_STRIPE]),
    4: ("types", [bytes]),
    5: ("properties", [_PAIR]),
    7: ("statistics", [_STATISTICS]),
    8: ("row_index_stride", int),
    9: ("writer", int),
    10: ("encryption", bytes),
}
TYPE: Shape = {
    1: ("kind", int),
    2: ("children", [int]),
    3: ("names", [bytes]),
    4: ("length", int),
    5: ("precision", int),
    6: ("scale", int),
    7: ("attributes", [_PAIR]),
}
STRIPE_FOOTER: Shape = {
    1: ("streams", [{1: ("kind", int), 2: ("column", int), 3: ("size", int)}]),
    2: ("encodings", [{1: ("kind", int), 2: ("dictionary_size", int)}]),
    3: ("time_zone", bytes),
    4: ("encryption", bytes),
}
ROW_INDEX: Shape = {1: ("entries", [bytes])}
ROW_INDEX_ENTRY: Shape = {2: ("statistics", _STATISTICS)}
