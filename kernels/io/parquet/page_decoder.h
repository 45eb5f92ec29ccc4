// What all encodings of a page share. One block decodes one page that page_table.h has listed.
//
// A chunk's dictionary and its plain pages all go to the column's values. The column's index then
// holds dictionary codes and nulls alike, so no page needs anything from another.
#pragma once
#include "io/parquet/rle.h"
#include "io/snappy/expand.h"
#include "io/parquet/zstd_frames.h"

// One block's work on one page. Every branch is taken by all its lanes together.
struct PageDecoder {
  const u8* stored;  // the page's body
  const Target& target;
  const Page& page;
  u8* body_scratch;
  u32* numbers;  // scratch, with room for a number for each row

  Bytes body{};
  i64 present = 0;  // the rows that are not null

  // Expands the page and reads its levels, which leaves `body` at its values.
  DEVICE Fault open() {
    present = page.count;
    if (page.codec == Codec::ZSTD && !is_followed_by_its_mark(page, target.heap))
      return Fault::BAD_SIZE;
    if (!expand()) return Fault::BAD_SNAPPY;
    if (page.kind == PageKind::DICTIONARY) return Fault::NONE;
    if (target.format.repetition_level && !read_repetitions()) return Fault::BAD_LEVELS;
    if (target.format.definition_level && !read_definitions()) return Fault::BAD_LEVELS;
    if (page.kind != PageKind::INDICES) prepare_for_values();
    return Fault::NONE;
  }

  DEVICE u8* values() const { return target.values + page.first_value * target.width; }
  DEVICE i32* index() const { return target.index + page.first_row; }

  // The host has already expanded the other codecs into the heap.
  DEVICE bool expand() {
    if (page.codec == Codec::NONE && page.heap_offset < 0) {
      body = {stored, stored + page.body_size};
      return true;
    }
    u8* out = page.heap_offset < 0 ? body_scratch : target.heap + page.heap_offset;
    body = {out, out + page.body_size};
    if (page.codec == Codec::SNAPPY)
      return expand_snappy({stored, stored + page.stored_size}, out, page.body_size);
    if (page.codec == Codec::NONE) block_copy(out, stored, page.body_size);
    barrier();
    return true;
  }

  DEVICE bool read_repetitions() {
    Bytes levels{stored - larger(page.levels_size, 0), definitions_of_v2()};
    if (page.levels_size < 0 && !body.prefixed(levels)) return false;
    if (!expand_levels(levels, u32(target.format.repetition_level))) return false;
    u8* CPU_RESTRICT const out = target.repetitions + page.first_row;
    FOR_EACH_IN_BLOCK (row, page.count) out[row] = u8(numbers[row]);
    barrier();  // the definition levels reuse `numbers`
    return true;
  }

  DEVICE const u8* definitions_of_v2() const {
    return stored - larger(page.levels_size - page.repetitions_size, 0);
  }

  DEVICE bool expand_levels(Bytes levels, u32 highest) {
    return expand_runs(levels, 64 - leading_zeros(highest), page.count, highest + 1, 0, numbers);
  }

  // If there are nulls, gives them -1 in the index and numbers the other rows in order.
  DEVICE bool read_definitions() {
    Bytes levels{definitions_of_v2(), stored};
    if (page.levels_size < 0 && !body.prefixed(levels)) return false;
    const u32 highest = u32(target.format.definition_level);
    const bool is_full = is_one_run_of(highest, levels);
    if (!is_full && !expand_levels(levels, highest)) return false;
    if (target.definitions) {
      u8* CPU_RESTRICT const kept = target.definitions + page.first_row;
      FOR_EACH_IN_BLOCK (row, page.count) kept[row] = u8(is_full ? highest : numbers[row]);
    }
    if (is_full) return true;

    const i64 first = page.kind == PageKind::INDICES ? 0 : page.first_value;
    i32* const out = target.index ? index() : nullptr;
    i64 next = first;
    for (i64 tile = 0, rows = page.count; tile < rows; tile += BLOCK) {
      const i64 row = tile + lane_id();
      const bool has_value = row < rows && numbers[row] == highest;
      const i64 position = block_append(has_value, next);
      if (out && row < rows) out[row] = i32(position) | (i32(has_value) - 1);
    }
    present = next - first;
    return out || present == page.count;
  }

  DEVICE bool is_one_run_of(u32 level, Bytes levels) const {
    u64 header;
    return levels.varint(header) && header == u64(page.count) * 2 && levels.left() &&
           *levels.at == level;
  }

  DEVICE void prepare_for_values() const {
    if (target.index && present == page.count) {
      i32* const out = index();
      const i32 first = i32(page.first_value);
      FOR_EACH_IN_BLOCK (row, page.count) out[row] = first + i32(row);
    }
    // No row refers to the slots that nulls leave unused, but an operator may read every value.
    u8* const spare = values() + present * target.width;
    FOR_EACH_IN_BLOCK (at, (page.count - present) * target.width) spare[at] = 0;
  }
};

struct DecodePages {
  const u8* stored;
  const Target* targets;
  const Page* pages;
  i64 count;
  u8* scratch;  // for each block: room for a page's body, and then for its numbers
  i64 body_bytes, number_bytes;
  Outcome* outcomes;  // by column
};

// Calls `read_values(decoder)` on either the pages of delta_pages.h or all the others.
template <class ReadValues>
DEVICE void decode_each_page(const DecodePages& args, bool of_deltas, ReadValues read_values) {
  u8* const scratch = args.scratch + block_id() * (args.body_bytes + args.number_bytes);
  u32* const numbers = reinterpret_cast<u32*>(scratch + args.body_bytes);
  for (i64 number = block_id(); number < args.count; number += block_count()) {
    const Page& page = args.pages[number];
    if ((page.kind >= PageKind::DELTA_INTEGERS) != of_deltas) continue;
    const u8* const stored = args.stored ? args.stored + page.body_offset : nullptr;
    PageDecoder decoder{stored, args.targets[page.column], page, scratch, numbers};
    Fault fault = decoder.open();
    if (fault == Fault::NONE) fault = read_values(decoder);
    if (lane_id() == 0) {
      Outcome& outcome = args.outcomes[page.column];
      if (fault != Fault::NONE) atomic_max(&outcome.fault, i64(fault));
      if (decoder.present < page.count) atomic_max(&outcome.has_nulls, 1);
    }
    barrier();  // the next page reuses the scratch
  }
}
