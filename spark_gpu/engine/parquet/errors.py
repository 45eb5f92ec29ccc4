"""The one way out of the scan."""

import pyarrow as pa


class LeaveToSpark(Exception):
    """Only Spark's own reader can say what this data means, or which error it deserves."""


FOR_SPARK = (LeaveToSpark, OSError, pa.ArrowException, UnicodeError, MemoryError)
"""What hands a split back. Spark streams pages, so it may read what the device has no room for."""
