// Cuts rows that are sorted by key into pieces, each short enough for one lane to fold.
#pragma once
#include "ordering.h"

struct MarkPiecesArgs {
  const SortKey* keys;
  i64 key_count;
  i64 rows;
  i64 piece_rows;  // a group of at most this many rows stays whole
  i64* marks;      // 1 where a piece starts, and at `rows`
  i64* cuts;       // how many pieces start inside a group
};

KERNEL(mark_pieces, MarkPiecesArgs) {
  const auto same_key = [&](i64 a, i64 b) {
    return compare_rows(args.keys, a, args.keys, b, args.key_count) == 0;
  };
  FOR_EACH (row, args.rows + 1) {
    const bool is_edge = row == 0 || row == args.rows || !same_key(row - 1, row);
    const bool is_cut =
        !is_edge && row % args.piece_rows == 0 && same_key(row - args.piece_rows, row);
    args.marks[row] = is_edge || is_cut;
    if (is_cut) atomic_add(args.cuts, i64(1));
  }
}

struct ListPiecesArgs {
  const i64* marks_before;
  i64 rows;
  i32* edges;  // where each piece starts, and where the last ends
};

KERNEL(list_pieces, ListPiecesArgs) {
  FOR_EACH (row, args.rows + 1) {
    const i64 piece = args.marks_before[row];
    if (row == args.rows || args.marks_before[row + 1] > piece) args.edges[piece] = i32(row);
  }
}
