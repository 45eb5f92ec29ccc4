// Why a stripe is left to Spark's reader. spark_gpu/io/orc/faults.py has the words for each.
#pragma once
#include "core/prelude.h"

// Bit flags, which all the kernels of a batch set in one word.
enum Fault : u64 {
  BAD_CHUNK = 1,
  BAD_RUN = 2,
  OUT_OF_RANGE = 4,
  INEXACT_DECIMAL = 8,
  LONG_TEXT = 16,
  ODD_TIMESTAMP = 32,
  MIXED_ZEROS = 64,
  MISJUDGED = 128,
};

DEVICE void report(u64* faults, Fault fault, bool has_it) {
  if (has_it) atomic_or(faults, u64(fault));
}
