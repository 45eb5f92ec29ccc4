// The index of the columns that have one value for each file, such as partition columns.
#pragma once
#include "parquet/spans.h"

struct NumberParts {
  const i64* first_rows;
  i64 parts;
  i64 rows;
  i32* index;
};

KERNEL(number_parts, NumberParts) {
  const auto first_row = [&](i64 part) { return args.first_rows[part]; };
  FOR_EACH (row, args.rows) args.index[row] = i32(span_holding(row, args.parts, first_row));
}
