// Numbers the rows of a batch as their files do, and looks them up in deletion vectors.
#pragma once
#include "core/spans.h"

// The batch's rows from `first_row` on have consecutive positions, up to the next span.
struct PositionSpan {
  i64 first_row;
  i64 position;
};

DEVICE i64 position_of_row(const PositionSpan* spans, i64 count, i64 row) {
  const auto first_row = [&](i64 span) { return spans[span].first_row; };
  const PositionSpan span = spans[span_holding(row, count, first_row)];
  return span.position + row - span.first_row;
}

struct FillRowIndexes {
  const PositionSpan* spans;
  i64 count;
  i64 rows;
  i64* values;
};

KERNEL(fill_row_indexes, FillRowIndexes) {
  FOR_EACH (row, args.rows) args.values[row] = position_of_row(args.spans, args.count, row);
}

struct FillDeletedFlags {
  const PositionSpan* spans;  // whose positions count the bits below
  i64 count;
  i64 rows;
  const u8* bits;
  u8* values;
};

KERNEL(fill_deleted_flags, FillDeletedFlags) {
  FOR_EACH (row, args.rows) {
    const i64 bit = position_of_row(args.spans, args.count, row);
    args.values[row] = args.bits[bit >> 3] >> (bit & 7) & 1;
  }
}
