"""Puts into words the faults that kernels report."""

from __future__ import annotations

from spark_gpu.device.headers import declared_enum
from spark_gpu.io.errors import LeaveToSpark

Fault = declared_enum("io/orc/faults.h", "Fault")

REASONS = {
    Fault.BAD_CHUNK: "a compressed chunk is malformed",
    Fault.BAD_RUN: "a stream is malformed, or ends early",
    Fault.OUT_OF_RANGE: "a number is out of range, or a date needs rebasing to another calendar",
    Fault.INEXACT_DECIMAL: "a decimal does not fit its type",
    Fault.LONG_TEXT: "a CHAR or VARCHAR is longer than its type",
    Fault.ODD_TIMESTAMP: "a timestamp is malformed, before 1900, or after 2036 in another zone",
    Fault.MIXED_ZEROS: "Spark's reader may give 0.0 and -0.0 the same sign",
    Fault.MISJUDGED: "Spark's reader may skip rows that a filter keeps",
}


def check_faults(faults: int) -> None:
    """Names the lowest flag, since the later ones may only follow from it."""
    if faults:
        raise LeaveToSpark(REASONS[faults & -faults])
