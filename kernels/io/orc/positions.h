// Prefix sums that turn flags of presence into an index, and lengths into offsets or strings.
//
// Each kernel's blocks take a span of the items each. `sum_flags` or `sum_lengths` has given the
// sums of those spans, unless there is only one.
#pragma once
#include "core/prefix_sum.h"
#include "expressions/text/utf8.h"
#include "io/orc/faults.h"

template <class T>
struct Summed {
  const T* items;
  i64 count;
  i64* block_sums;

  DEVICE void sum_span() const {
    const Span span = block_span(count);
    const i64 sum = sum_over(span.begin, span.end, [&](i64 at) { return items[at]; });
    if (lane_id() == 0) block_sums[block_id()] = sum;
  }

  // Calls `place(at, sum)` with the sum of all the items before each.
  template <class Place>
  DEVICE void scan_span(Place place) const {
    const Span span = block_span(count);
    const auto item = [from = items](i64 at) { return from[at]; };
    block_prefix_sum(span.begin, span.end, sum_of_earlier_blocks(block_sums), item, place);
  }
};

template <class T>
struct SumSpansArgs {
  Summed<T> summed;
};

KERNEL(sum_flags, SumSpansArgs<u8>) { args.summed.sum_span(); }
KERNEL(sum_lengths, SumSpansArgs<i32>) { args.summed.sum_span(); }

struct IndexRowsArgs {
  Summed<u8> present;
  const i32* codes;  // each value's entry in a dictionary; null if there is none
  i32* index;
};

// A stripe stores no value for a null, so a row's value comes after those of the earlier rows.
KERNEL(index_present_rows, IndexRowsArgs) {
  args.present.scan_span([&](i64 row, i64 value) {
    // Without a branch, since nulls come unpredictably. An allocation is padded for this read.
    const i32 position = args.codes ? args.codes[value] : i32(value);
    args.index[row] = position | (args.present.items[row] - 1);
  });
}

struct OffsetListsArgs {
  Summed<i32> lengths;
  i32* offsets;  // one more than there are lists
};

KERNEL(offset_lists, OffsetListsArgs) {
  if (block_id() == 0 && lane_id() == 0) args.offsets[0] = 0;
  args.lengths.scan_span(
      [&](i64 list, i64 start) { args.offsets[list + 1] = i32(start + args.lengths.items[list]); });
}

struct ViewStringsArgs {
  Summed<i32> lengths;
  const u8* heap;
  Str* views;
  i64 most_characters;  // of a CHAR or VARCHAR, and otherwise zero
  i64 is_padded;        // a CHAR, whose spaces at the end Spark's reader drops
  i64 must_be_utf8;
  u64* faults;
};

DEVICE i64 count_lead_bytes(Str text) {
  i64 count = 0;
  for (i64 at = 0; at < text.size; at++) count += !is_continuation(text.data[at]);
  return count;
}

KERNEL(view_stored_strings, ViewStringsArgs) {
  args.lengths.scan_span([&](i64 at, i64 start) {
    Str text{args.heap + start, args.lengths.items[at]};
    if (args.most_characters && text.size > args.most_characters) {
      report(args.faults, LONG_TEXT, count_lead_bytes(text) > args.most_characters);
    }
    while (args.is_padded && text.size && text.data[text.size - 1] == ' ') text.size--;
    report(args.faults, MISJUDGED, args.must_be_utf8 && !is_valid_utf8(text));
    args.views[at] = text;
  });
}
