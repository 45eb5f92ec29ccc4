// Prefix sums that turn flags of presence into an index, and lengths into offsets or strings.
//
// Each kernel's blocks take a span of the items each. `sum_flags` or `sum_lengths` has given the
// sums of those spans, unless there is only one.
#pragma once
#include "core/prefix_sum.h"
#include "expressions/text/utf8.h"
#include "io/orc/faults.h"

// Flags of one byte, or lengths of four.
struct Summed {
  const void* items;
  i64 count;
  i64* block_sums;
};

template <class T>
DEVICE void sum_span(Summed summed) {
  const T* const items = static_cast<const T*>(summed.items);
  const Span span = block_span(summed.count);
  const i64 sum = sum_over(span.begin, span.end, [&](i64 at) { return items[at]; });
  if (lane_id() == 0) summed.block_sums[block_id()] = sum;
}

// Calls `place(at, item, sum)` with the sum of all the items before each.
template <class T, class Place>
DEVICE void scan_span(Summed summed, Place place) {
  const T* const items = static_cast<const T*>(summed.items);
  const Span span = block_span(summed.count);
  block_prefix_sum(
      span.begin, span.end, sum_of_earlier_blocks(summed.block_sums),
      [&](i64 at) { return items[at]; }, [&](i64 at, i64 sum) { place(at, items[at], sum); });
}

struct SumSpansArgs {
  Summed summed;
};

KERNEL(sum_flags, SumSpansArgs) { sum_span<u8>(args.summed); }
KERNEL(sum_lengths, SumSpansArgs) { sum_span<i32>(args.summed); }

struct IndexRowsArgs {
  Summed present;
  const i32* codes;  // each value's entry in a dictionary; null if there is none
  i32* index;
};

// A stripe stores no value for a null, so a row's value comes after those of the earlier rows.
KERNEL(index_present_rows, IndexRowsArgs) {
  scan_span<u8>(args.present, [&](i64 row, u8 is_present, i64 value) {
    // Without a branch, since nulls come unpredictably. An allocation is padded for this read.
    const i32 position = args.codes ? args.codes[value] : i32(value);
    args.index[row] = position | (is_present - 1);
  });
}

struct OffsetListsArgs {
  Summed lengths;
  i32* offsets;  // one more than there are lists
};

KERNEL(offset_lists, OffsetListsArgs) {
  if (block_id() == 0 && lane_id() == 0) args.offsets[0] = 0;
  scan_span<i32>(args.lengths, [&](i64 list, i32 length, i64 start) {
    args.offsets[list + 1] = i32(start + length);
  });
}

struct ViewStringsArgs {
  Summed lengths;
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
  scan_span<i32>(args.lengths, [&](i64 at, i32 length, i64 start) {
    Str text{args.heap + start, length};
    if (args.most_characters && text.size > args.most_characters) {
      report(args.faults, LONG_TEXT, count_lead_bytes(text) > args.most_characters);
    }
    while (args.is_padded && text.size && text.data[text.size - 1] == ' ') text.size--;
    report(args.faults, MISJUDGED, args.must_be_utf8 && !is_valid_utf8(text));
    args.views[at] = text;
  });
}
