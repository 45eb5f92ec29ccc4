// Makes a column of arrays or structs out of the columns of their parts, as files keep them.
#pragma once
#include "columnar/any_column.h"
#include "columnar/nested_builder.h"

struct AssembleArgs {
  const AnyColumn* parts;  // a struct's fields, or the elements of all arrays
  i64 part_count;
  const i32* offsets;  // where each array's elements start; null for structs
  const u8* valid;
  i64 rows;
  i64* starts;  // sizes, until they are summed between the two kernels
  u8* heap;
  Str* views;

  DEVICE bool is_null(i64 row) const { return valid && !valid[row]; }

  DEVICE i64 count_of(i64 row) const {
    return is_null(row) ? 0 : offsets ? offsets[row + 1] - offsets[row] : part_count;
  }
};

// Calls `start(row)`, and then `visit(row, part, column)` for each part. A lane takes a part of
// many rows in turn, so that it looks the part's type up once for all of them.
template <class Start, class Visit>
DEVICE void for_each_part(const AssembleArgs& args, Start start, Visit visit) {
  constexpr i64 TILE = BLOCK == 1 ? 256 : BLOCK;
  for (i64 tile = block_id() * TILE; tile < args.rows; tile += block_count() * TILE) {
    const i64 rows = smaller(TILE, args.rows - tile);
    FOR_EACH_IN_BLOCK (nth, rows) start(tile + nth);
    for (i64 part = 0; part < args.part_count; part++) {
      with_bits(args.parts[part], [&](auto column) INLINED {
        FOR_EACH_IN_BLOCK (nth, rows) {
          if (!args.is_null(tile + nth)) visit(tile + nth, part, column);
        }
      });
    }
  }
}

// Adds one field of a struct, or all the elements of an array.
template <class Add, class T>
DEVICE void add_from(Add& add, const AssembleArgs& args, Column<T> column, i64 row) {
  const auto add_at = [&](i64 at) INLINED {
    T value;
    const bool present = column.read(at, value);
    add(value, present);
  };
  if (!args.offsets) return add_at(row);
  for (i64 at = args.offsets[row], end = args.offsets[row + 1]; at < end; at++) add_at(at);
}

KERNEL(measure_nested, AssembleArgs) {
  for_each_part(
      args, [&](i64 row) INLINED { args.starts[row] = 4 * args.count_of(row); },
      [&](i64 row, i64, auto column) INLINED {
        PartWriter<false> measured;
        add_from(measured, args, column, row);
        args.starts[row] += measured.size;
      });
}

KERNEL(assemble_nested, AssembleArgs) {
  for_each_part(
      args,
      [&](i64 row)
          INLINED { args.views[row] = {args.heap + args.starts[row], 4 * args.count_of(row)}; },
      [&](i64 row, i64 part, auto column) INLINED {
        PartWriter<true> writer{args.heap + args.starts[row], args.views[row].size, part};
        add_from(writer, args, column, row);
        args.views[row].size = writer.size;
      });
}
