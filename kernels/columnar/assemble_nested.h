// Makes a column of arrays or structs out of the columns of their parts, as files keep them.
// core/nested_value.h has the layout.
#pragma once
#include "columnar/any_column.h"
#include "columnar/string_copy.h"

struct AssembleArgs {
  const AnyColumn* parts;  // a struct's fields, or the elements of all arrays
  i64 part_count;
  i64 fixed_bytes;     // of a struct or an element, as far as the types alone tell
  const i32* offsets;  // where each array's elements start; null for structs
  const u8* valid;
  i64 rows;
  i64* starts;  // sizes, until they are summed between the two kernels
  u8* heap;
  Str* views;

  DEVICE bool has_value(i64 row) const { return row < rows && (!valid || valid[row]); }

  // The row's positions in each part. A null has none.
  DEVICE Span positions(i64 row) const {
    if (!has_value(row)) return {};
    return offsets ? Span{offsets[row], offsets[row + 1]} : Span{row, row + 1};
  }

  DEVICE i64 count(i64 row) const { return positions(row).end - positions(row).begin; }
};

// Calls `start(row)`, and then `field(row, part, column)` or `elements(row, column)` for each part.
// A lane takes a part of many rows in turn, so that it looks the part's type up once for them all.
// The lanes of a wave go together, even past the last row.
template <class Start, class Field, class Elements>
DEVICE void for_each_part(const AssembleArgs& args, Start start, Field field, Elements elements) {
  constexpr i64 TILE = 256;
  for (i64 tile = block_id() * TILE; tile < args.rows; tile += block_count() * TILE) {
    FOR_EACH_IN_BLOCK (nth, smaller(TILE, args.rows - tile)) start(tile + nth);
    for (i64 part = 0; part < args.part_count; part++) {
      with_bits(args.parts[part], [&](auto column) INLINED {
        if (args.offsets) {
          FOR_EACH_IN_BLOCK (nth, TILE) elements(tile + nth, column);
        } else {
          FOR_EACH_IN_BLOCK (nth, TILE) field(tile + nth, part, column);
        }
      });
    }
  }
}

template <class T>
DEVICE i64 stored_size(Column<T> column, i64 at) {
  if constexpr (IS_VIEW<T>) return value_at(column, at).size;
  return column.present(column.position(at)) * sizeof(T);
}

// It takes only the parts that `fixed_bytes` leaves out.
KERNEL(measure_nested, AssembleArgs) {
  for_each_part(
      args, [&](i64 row) INLINED { args.starts[row] = args.count(row) * args.fixed_bytes; },
      [&](i64 row, i64, auto column) INLINED {
        if (args.has_value(row)) args.starts[row] += stored_size(column, row);
      },
      [&](i64 row, auto column) INLINED {
        const Span span = args.positions(row);
        for (i64 at = span.begin; at < span.end; at++) args.starts[row] += stored_size(column, at);
      });
}

// Appends a part to the value that `view` has so far. A lane without one only helps to copy.
template <class T>
DEVICE void append_part(Str* view, i64 nth, Column<T> column, i64 at) {
  if (WAVE == 1 && !view) return;
  const Str so_far = view ? *view : Str{};
  u8* const bytes = const_cast<u8*>(so_far.data);
  T value{};
  const bool present = view && column.read(at, value);
  if (view) store_unaligned(bytes + 4 * nth, u32(so_far.size) | (present ? 0 : NULL_PART));
  if constexpr (IS_VIEW<T>) {
    wave_copy(bytes + so_far.size, value);
    if (view) view->size = so_far.size + value.size;
  } else if (present) {
    store_unaligned(bytes + so_far.size, value);
    view->size = so_far.size + sizeof(T);
  }
}

KERNEL(assemble_nested, AssembleArgs) {
  for_each_part(
      args,
      [&](i64 row) INLINED {
        args.views[row] = {args.heap + args.starts[row], 4 * args.count(row) * args.part_count};
      },
      [&](i64 row, i64 part, auto column) INLINED {
        append_part(args.has_value(row) ? args.views + row : nullptr, part, column, row);
      },
      [&](i64 row, auto column) INLINED {
        const Span span = args.positions(row);
        for (i64 at = span.begin; wave_ballot(at < span.end); at++) {
          append_part(at < span.end ? args.views + row : nullptr, at - span.begin, column, at);
        }
      });
}
