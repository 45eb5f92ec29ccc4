// Decodes column chunks: survey_chunks sizes the output, list_pages finds every page, and
// decode_pages gives each page to one wave.
//
// A chunk's dictionary and its plain pages all go to the column's values. The column's index then
// holds dictionary codes and nulls alike, so no page needs anything from another.
#pragma once
#include "block.h"
#include "parquet/headers.h"
#include "parquet/plain.h"
#include "parquet/runs.h"
#include "parquet/snappy.h"

struct SurveyChunks {
  const Chunk* chunks;
  i64 count;
  Survey* surveys;
};

KERNEL(survey_chunks, SurveyChunks) {
  FOR_EACH (number, args.count) {
    Survey survey{};
    survey.fault = walk_pages(args.chunks[number], number, survey, nullptr);
    args.surveys[number] = survey;
  }
}

struct ListPages {
  const Chunk* chunks;
  const Target* targets;
  i64 count;
  Page* pages;
  Outcome* outcomes;
};

KERNEL(list_pages, ListPages) {
  FOR_EACH (number, args.count) {
    Survey survey{};
    walk_pages(args.chunks[number], number, survey, args.pages + args.targets[number].first_page);
    args.outcomes[number] = Outcome{};
  }
}

// One wave's work on one page. Every branch is taken by all its lanes together.
struct PageDecoder {
  const Chunk& chunk;
  const Target& target;
  const Page& page;
  u8* body_scratch;
  u32* numbers;  // scratch, with room for a number for each row

  Bytes body{};
  i64 present = 0;  // the rows that are not null

  DEVICE Fault decode() {
    present = page.count;
    if (!expand()) return Fault::BAD_SNAPPY;
    if (page.kind == PageKind::DICTIONARY)
      return read_plain(body, present, chunk, target, values());
    if (chunk.optional && !read_levels()) return Fault::BAD_LEVELS;
    if (page.kind == PageKind::INDICES) return read_indices() ? Fault::NONE : Fault::BAD_INDEX;

    if (target.index && present == page.count) {
      i32* const out = index();
      const i32 first = i32(first_value());
      FOR_EACH_IN_WAVE(row, page.count) out[row] = first + i32(row);
    }
    // No row names the places left over by nulls, but an operator may look at every value.
    u8* const spare = values() + present * target.width;
    FOR_EACH_IN_WAVE(at, (page.count - present) * target.width) spare[at] = 0;
    if (page.kind == PageKind::PLAIN) return read_plain(body, present, chunk, target, values());
    return read_boolean_runs() ? Fault::NONE : Fault::BAD_VALUES;
  }

  DEVICE i64 first_value() const { return target.first_value + page.first_value; }
  DEVICE u8* values() const { return target.values + first_value() * target.width; }
  DEVICE i32* index() const { return target.index + page.first_row; }

  DEVICE bool expand() {
    const u8* stored = chunk.bytes + page.body_offset;
    if (page.codec == Codec::NONE && page.heap_offset < 0) {
      body = {stored, stored + page.body_size};
      return true;
    }
    u8* out = page.heap_offset < 0 ? body_scratch : target.heap + page.heap_offset;
    body = {out, out + page.body_size};
    if (page.codec == Codec::NONE) wave_copy(out, stored, page.body_size);
    const bool valid = page.codec != Codec::SNAPPY ||
                       expand_snappy({stored, stored + page.stored_size}, out, page.body_size);
    wave_sync();
    return valid;
  }

  // If there are nulls, gives them -1 in the index and numbers the other rows in order.
  DEVICE bool read_levels() {
    const u8* stored = chunk.bytes + page.body_offset;
    Bytes levels{stored - larger(page.levels_size, 0), stored};
    if (page.levels_size < 0 && !body.prefixed(levels)) return false;
    if (is_one_run_of_ones(levels)) return true;
    if (!expand_runs(levels, 1, page.count, 2, 0, numbers)) return false;

    const i64 first = page.kind == PageKind::INDICES ? 0 : first_value();
    i32* const out = target.index ? index() : nullptr;
    i64 found = 0;
    for (i64 start = 0, rows = page.count; start < rows; start += WAVE) {
      const i64 row = start + wave_lane();
      const bool has_value = row < rows && numbers[row];
      const u64 votes = wave_ballot(has_value);
      const i64 position = first + found + count_ones(votes & ((u64(1) << wave_lane()) - 1));
      if (out && row < rows) out[row] = i32(position) | (i32(has_value) - 1);
      found += count_ones(votes);
    }
    wave_sync();
    present = found;
    return out || present == page.count;
  }

  DEVICE bool is_one_run_of_ones(Bytes levels) const {
    u64 header;
    return levels.varint(header) && header == u64(page.count) * 2 && levels.left() &&
           *levels.at == 1;
  }

  DEVICE bool read_indices() {
    if (present == 0) return true;
    if (!body.left() || *body.at > 32) return false;
    const u32 width = *body.at++;
    const bool has_nulls = present < page.count;
    i32* const out = index();
    u32* const codes = has_nulls ? numbers : reinterpret_cast<u32*>(out);
    const u32 base = u32(target.first_value);
    if (!expand_runs(body, width, present, page.dictionary_size, base, codes)) return false;
    FOR_EACH_IN_WAVE(row, has_nulls ? page.count : 0) {
      out[row] = i32(codes[larger(out[row], 0)]) | out[row] >> 31;
    }
    return true;
  }

  DEVICE bool read_boolean_runs() {
    if (present == 0) return true;
    Bytes runs;
    if (!body.prefixed(runs) || !expand_runs(runs, 1, present, 2, 0, numbers)) return false;
    u8* const out = values();
    FOR_EACH_IN_WAVE(at, present) out[at] = u8(numbers[at]);
    return true;
  }
};

struct DecodePages {
  const Chunk* chunks;
  const Target* targets;
  const Page* pages;
  i64 count;
  i64 waves;  // that have scratch memory: first for a page's body, then for its numbers
  u8* scratch;
  i64 body_bytes, number_bytes;
  Outcome* outcomes;
};

KERNEL(decode_pages, DecodePages) {
  const i64 wave = i64(wave_id()) * block_count() + block_id();
  const i64 waves = smaller(args.waves, i64(WAVES_IN_BLOCK) * block_count());
  if (wave >= waves) return;
  u8* const scratch = args.scratch + wave * (args.body_bytes + args.number_bytes);
  u32* const numbers = reinterpret_cast<u32*>(scratch + args.body_bytes);
  for (i64 number = wave; number < args.count; number += waves) {
    const Page& page = args.pages[number];
    PageDecoder decoder{args.chunks[page.chunk], args.targets[page.chunk], page, scratch, numbers};
    const Fault fault = decoder.decode();
    if (wave_lane() == 0) {
      Outcome& outcome = args.outcomes[page.chunk];
      if (fault != Fault::NONE) atomic_max(&outcome.fault, i64(fault));
      if (decoder.present < page.count) atomic_max(&outcome.has_nulls, 1);
    }
    wave_sync();  // the next page reuses the scratch
  }
}
