// Joins a column of lines into the bytes of a text file. A null is no line at all.
#pragma once
#include "columnar/string_copy.h"
#include "core/prefix_sum.h"

struct JoinLinesArgs {
  Column<Str> lines;
  i64 rows;
  Str separator;
  i64* block_bytes;
  u8* text;
};

KERNEL(measure_lines, JoinLinesArgs) {
  const Span span = block_span(args.rows);
  const i64 size = sum_over(span.begin, span.end, [&](i64 row) {
    Str line;
    return args.lines.read(row, line) ? line.size + args.separator.size : 0;
  });
  if (lane_id() == 0) args.block_bytes[block_id()] = size;
}

KERNEL(join_lines, JoinLinesArgs) {
  const Span span = block_span(args.rows);
  u8* text = args.text + sum_of_earlier_blocks(args.block_bytes);
  for (i64 tile = span.begin; tile < span.end; tile += BLOCK) {
    Str line{};
    const bool is_line = tile + lane_id() < span.end && args.lines.read(tile + lane_id(), line);
    i64 total;
    u8* const to = text + block_exclusive_sum(is_line ? line.size + args.separator.size : 0, total);
    wave_copy(to, line);
    if (is_line) copy_bytes(to + line.size, args.separator.data, args.separator.size);
    text += total;
  }
}
