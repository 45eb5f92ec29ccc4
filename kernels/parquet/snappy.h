// Snappy's raw format: a length, then elements that are literal bytes or copies of earlier output.
#pragma once
#include "parquet/bytes.h"

// Expands the next element, whatever it is.
DEVICE bool expand_element(Bytes& in, const u8* start, u8*& out, const u8* end) {
  const u32 tag = *in.at++;
  const u32 kind = tag & 3;
  u64 size = (tag >> 2) + 1;
  const u32 extra = kind == 0 ? (size > 60 ? u32(size) - 60 : 0) : kind == 3 ? 4 : kind;
  u64 number = load_unaligned<u32>(in.at) & ((u64(1) << 8 * extra) - 1);
  if (!in.skip(extra)) return false;
  if (kind == 0) {
    if (extra) size = number + 1;
    const u8* literal = in.at;
    if (size > u64(end - out) || !in.skip(size)) return false;
    wave_copy(out, literal, size);
  } else {
    if (kind == 1) {
      size = (tag >> 2 & 7) + 4;
      number |= tag >> 5 << 8;
    }
    if (size > u64(end - out) || number == 0 || number > u64(out - start)) return false;
    wave_sync();
    // A copy that is longer than its distance repeats itself.
    const u8* from = out - number;
    FOR_EACH_IN_WAVE(at, size) out[at] = from[WAVE == 1 ? u32(at) : u32(at) % u32(number)];
  }
  out += size;
  return true;
}

template <int SIZE>
DEVICE void move_fixed(u8* to, const u8* from) {
  struct Piece {
    u8 bytes[SIZE];
  };
  store_unaligned(to, load_unaligned<Piece>(from));
}

// What a tag byte says. A copy's distance is `distance` plus the bytes that `mask` keeps of the
// next two. A short literal gets a distance that passes every check, and other tags one that fails.
struct ShortElements {
  struct Tag {
    u32 size;
    u16 distance, mask;
  } tags[256] = {};

  DEVICE constexpr ShortElements() {
    for (int tag = 0; tag < 256; tag++) {
      const u32 size = (tag >> 2) + 1;
      tags[tag] = {size, 0, 0};
      if (tag % 4 == 0 && size <= 60) tags[tag] = {size, 64, 0};
      if (tag % 4 == 1) tags[tag] = {u32(tag >> 2 & 7) + 4, u16(tag >> 5 << 8), 0xff};
      if (tag % 4 == 2) tags[tag] = {size, 0, 0xffff};
    }
  }
};
DEVICE_TABLE ShortElements SHORT_ELEMENTS;

// For a wave of one lane, which may write past an element since it writes the next one too.
// Expands elements until one is unusual or near an end. Literals and copies alternate at random,
// so they are told apart by masks and not by branches.
DEVICE void expand_short_elements(Bytes& in, const u8* start, u8*& written, const u8* end) {
  constexpr i64 REACH = 80;
  const u8* at = in.at;
  u8* out = written;
  if (in.left() < REACH || end - out < REACH) return;
  const u8* const last_in = in.end - REACH;
  const u8* const last_out = end - REACH;
  u64 tag = *at++;
  do {
    const ShortElements::Tag& element = SHORT_ELEMENTS.tags[tag];
    const u64 size = element.size, is_literal = i64((tag & 3) - 1) >> 63;
    const u64 distance = (load_unaligned<u16>(at) & element.mask) + element.distance;
    const u64 earlier = u64(out) - distance;
    if (distance < size || i64(earlier - u64(start)) < 0) break;
    const u8* source =
        reinterpret_cast<const u8*>((u64(at) & is_literal) | (earlier & ~is_literal));
    // Finding the next tag is the critical path, so both places where it may be are read at once.
    const u64 literal_bytes = (tag >> 2) + 1, copy_bytes = tag & 3;
    tag = (at[literal_bytes] & is_literal) + (at[copy_bytes] & ~is_literal);
    at += (literal_bytes & is_literal) + copy_bytes + 1;
    move_fixed<16>(out, source);
    if (size > 16) {
      for (int more = 16; more < 64; more += 16) move_fixed<16>(out + more, source + more);
    }
    out += size;
  } while (at <= last_in && out <= last_out);
  in.at = at - 1;
  written = out;
}

// Whether `in` is well formed and gives exactly `size` bytes.
DEVICE_CPU_NOINLINE bool expand_snappy(Bytes in, u8* start, i64 size) {
  u64 declared;
  if (!in.varint(declared) || declared != u64(size)) return false;
  u8* out = start;
  while (in.left()) {
    if constexpr (WAVE == 1) expand_short_elements(in, start, out, start + size);
    if (!expand_element(in, start, out, start + size)) return false;
  }
  return out == start + size;
}
