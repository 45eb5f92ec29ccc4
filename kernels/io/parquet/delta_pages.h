// Decodes the pages in the three delta encodings and in BYTE_STREAM_SPLIT. They have a kernel of
// their own, since most files have none of them.
#pragma once
#include "core/prefix_sum.h"
#include "io/parquet/deltas.h"
#include "io/parquet/page_decoder.h"
#include "io/parquet/plain.h"

// Takes the byte arrays of a page, which are strings or decimals.
struct ByteArrayWriter {
  const Format& format;
  IntegerWriter integers;

  DEVICE void write(i64 at, Str value) {
    if (format.stored_width && value.size != format.stored_width) {
      integers.out_of_range = true;
    } else if (format.form == Form::VIEW) {
      reinterpret_cast<Str*>(integers.values)[at] = value;
    } else {
      integers.write_big_endian(at, value);
    }
  }
};

DEVICE i64 sum_of(const u32* lengths, i64 count) {
  return sum_over(0, count, [&](i64 at) { return lengths[at]; });
}

// DELTA_LENGTH_BYTE_ARRAY: all the lengths, and then all the bytes.
DEVICE bool read_lengths_and_bytes(Bytes in, i64 count, u32* lengths, ByteArrayWriter& out) {
  if (!expand_deltas(in, count, lengths) || sum_of(lengths, count) > in.left()) return false;
  block_prefix_sum(
      0, count, 0, [&](i64 at) { return lengths[at]; },
      [&](i64 at, i64 offset) { out.write(at, Str{in.at + offset, lengths[at]}); });
  return true;
}

// The values of one tile of a DELTA_BYTE_ARRAY page, by lane.
struct Suffixes {
  const u8* bytes[BLOCK];
  u32 prefixes[BLOCK];
};

// A value's prefix is part of the value before it, which another lane has yet to write. So the lane
// collects it from the suffixes of earlier lanes, and the rest from the last value of the last
// tile.
DEVICE void copy_prefix(u8* to, const Suffixes& tile, const u8* before_tile) {
  u32 missing = tile.prefixes[lane_id()];
  for (int lane = lane_id() - 1; lane >= 0 && missing; lane--) {
    const u32 start = tile.prefixes[lane];
    if (start >= missing) continue;
    copy_bytes(to + start, tile.bytes[lane], missing - start);
    missing = start;
  }
  copy_bytes(to, before_tile, missing);
}

// DELTA_BYTE_ARRAY: how many bytes each value shares with the one before, and then the suffixes as
// in DELTA_LENGTH_BYTE_ARRAY. If the arena is full it writes nothing, and the host tries again.
DEVICE bool read_prefixes_and_suffixes(Bytes in, i64 count, u32* prefixes, Arena arena,
                                       ByteArrayWriter& out) {
  u32* const suffixes = prefixes + count;
  if (!expand_deltas(in, count, prefixes) || !expand_deltas(in, count, suffixes)) return false;
  const auto size = [&](i64 at) { return at < 0 ? 0 : i64(prefixes[at]) + suffixes[at]; };
  bool is_too_long = false;
  FOR_EACH_IN_BLOCK (at, count) is_too_long |= prefixes[at] > size(at - 1);
  if (block_any(is_too_long) || sum_of(suffixes, count) > in.left()) return false;

  const i64 needed = sum_over(0, count, size);
  // Whole words, so that no two blocks share one.
  const u64 address = lane_id() == 0 ? u64(arena.allocate((needed + 23) & -8)) : 0;
  u8* next = reinterpret_cast<u8*>(block_sum(address));
  if (!next) return true;
  SHARED(Suffixes, tile);
  ROLLED for (i64 first = 0; first < count; first += BLOCK) {
    const i64 at = first + lane_id();
    const bool has_value = at < count;
    i64 stored, written;
    const u8* const suffix = in.at + block_exclusive_sum<i64>(has_value ? suffixes[at] : 0, stored);
    u8* const value = next + block_exclusive_sum<i64>(has_value ? size(at) : 0, written);
    tile.bytes[lane_id()] = suffix;
    tile.prefixes[lane_id()] = has_value ? prefixes[at] : 0;
    barrier();
    if (has_value) {
      copy_prefix(value, tile, next - size(first - 1));
      copy_bytes(value + prefixes[at], suffix, suffixes[at]);
    }
    barrier();  // a decimal is read by words, which may hold another lane's bytes
    if (has_value) out.write(at, Str{value, size(at)});
    in.at += stored;
    next += written;
  }
  return true;
}

// BYTE_STREAM_SPLIT: the first bytes of all values, then the second bytes, and so on.
DEVICE bool join_streams(Bytes in, i64 count, i64 width, u8* plain) {
  if (in.left() != count * width) return false;
  for (i64 stream = 0; stream < width; stream++) {
    FOR_EACH_IN_BLOCK (at, count) plain[at * width + stream] = in.at[stream * count + at];
  }
  barrier();
  return true;
}

// Numbers become PLAIN in the scratch memory, which has 16 bytes for each.
DEVICE Fault read_delta_numbers(PageDecoder& decoder) {
  const i64 count = decoder.present, width = decoder.target.format.stored_width;
  u8* const plain = reinterpret_cast<u8*>(decoder.numbers);
  const bool is_sound =
      decoder.page.kind == PageKind::SPLIT_STREAMS ? join_streams(decoder.body, count, width, plain)
      : width == 4 ? expand_deltas(decoder.body, count, decoder.numbers)
                   : expand_deltas(decoder.body, count, reinterpret_cast<u64*>(plain));
  if (!is_sound) return Fault::BAD_VALUES;
  return read_plain({plain, plain + count * width}, count, decoder.target, decoder.values());
}

DEVICE Fault read_delta_byte_arrays(PageDecoder& decoder) {
  const Target& target = decoder.target;
  ByteArrayWriter out{target.format, IntegerWriter(target, decoder.values())};
  const bool is_sound =
      decoder.page.kind == PageKind::DELTA_LENGTHS
          ? read_lengths_and_bytes(decoder.body, decoder.present, decoder.numbers, out)
          : read_prefixes_and_suffixes(decoder.body, decoder.present, decoder.numbers, target.arena,
                                       out);
  return is_sound ? out.integers.fault() : Fault::BAD_VALUES;
}

KERNEL(decode_delta_pages, DecodePages) {
  decode_each_page(args, true, [](PageDecoder& decoder) INLINED {
    barrier();  // the levels were in the scratch memory
    const PageKind kind = decoder.page.kind;
    const bool has_numbers = kind == PageKind::DELTA_INTEGERS || kind == PageKind::SPLIT_STREAMS;
    return has_numbers ? read_delta_numbers(decoder) : read_delta_byte_arrays(decoder);
  });
}
