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
  u64 tag = *at;
  do {
    const u64 kind = tag & 3, code = tag >> 2;
    const u64 is_literal = -u64(kind == 0), is_near = -(kind & 1);
    const u64 size = (code & ~(is_near & 0x38)) + 1 + (is_near & 3);
    const u64 word = load_unaligned<u16>(at + 1);
    const u64 distance = (word & ~(is_near & 0xff00)) | (is_near & tag >> 5 << 8);
    const bool odd_copy = (distance < size) | (distance > u64(out - start)) | (kind == 3);
    if ((odd_copy & (kind != 0)) | (size > 60)) break;
    const u64 from = (u64(at + 1) & is_literal) | ((u64(out) - distance) & ~is_literal);
    const u8* source = reinterpret_cast<const u8*>(from);
    at += (code & is_literal) + kind + 1 - is_literal;
    tag = *at;
    move_fixed<16>(out, source);
    if (size > 16) {
      for (int more = 16; more < 64; more += 16) move_fixed<16>(out + more, source + more);
    }
    out += size;
  } while (at <= last_in && out <= last_out);
  in.at = at;
  written = out;
}

// Whether `in` is well formed and gives exactly `size` bytes.
DEVICE_NOINLINE bool expand_snappy(Bytes in, u8* start, i64 size) {
  u64 declared;
  if (!in.varint(declared) || declared != u64(size)) return false;
  u8* out = start;
  while (in.left()) {
    if constexpr (WAVE == 1) expand_short_elements(in, start, out, start + size);
    if (!expand_element(in, start, out, start + size)) return false;
  }
  return out == start + size;
}
