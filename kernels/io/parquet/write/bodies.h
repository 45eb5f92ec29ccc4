// Writes what a version 1 page holds before compression: its levels, and then its values or codes.
#pragma once
#include "io/parquet/write/plain.h"
#include "io/parquet/write/rle.h"

// Returns the end of what it wrote.
DEVICE u8* put_levels(u8* out, const u8* levels, i64 count, i64 bits, LongRun* runs) {
  if (!bits) return out;
  const i64 size = put_hybrid(out + 4, levels, i32(count), i32(bits), runs);
  if (lane_id() == 0) store_unaligned(out, u32(size));
  return out + 4 + size;
}

struct EncodePagesArgs {
  Slice slice;
  LongRun* runs;
  u8* bodies;
};

KERNEL(encode_pages, EncodePagesArgs) {
  const Slice& slice = args.slice;
  FOR_EACH_BY_BLOCK(number, slice.page_count) {
    PageState& page = slice.pages[number];
    const Leaf leaf = slice.leaves[page.leaf];
    LongRun* const runs = args.runs + page.runs_at;
    const i64 entry = slice.entry_of(page), count = page.values;
    u8* const body = args.bodies + page.body_at;
    u8* out = body;
    if (page.rows) {
      out = put_levels(out, slice.repetitions + entry, page.entries, leaf.repetition_bits, runs);
      out = put_levels(out, slice.definitions + entry, page.entries, leaf.definition_bits, runs);
    }
    if (page.rows && page.code_bits) {
      u32* const codes = slice.codes + entry;
      const u32* const by_position = slice.slots + slice.chunks[page.leaf].slots_at;
      FOR_EACH_IN_BLOCK (at, count) codes[at] = by_position[codes[at]];
      barrier();
      if (lane_id() == 0) *out = u8(page.code_bits);
      out += 1 + put_hybrid(out + 1, codes, i32(count), i32(page.code_bits), runs);
    } else if (leaf.type == Physical::BOOLEAN) {
      out += put_booleans(out, slice.values_of<i64>(page), count);
    } else {
      with_held_type(leaf, [&](auto zero) INLINED {
        using T = decltype(zero);
        const T* const values = page.rows ? slice.values_of<T>(page) : slice.dictionary_of<T>(page);
        out += put_plain(out, values, count, leaf);
      });
    }
    if (lane_id() == 0) page.body_size = out - body;
  }
}
