// Single numbers as ORC stores them: varints, and bits packed with the most significant first.
#pragma once
#include "core/values.h"
#include "io/bytes.h"
#include "core/big_endian.h"

// The size of anything malformed. It is more than any stream has left.
constexpr i64 UNSOUND = i64(1) << 60;

constexpr u64 HIGH_BITS = 0x8080808080808080;

template <class Unsigned>
DEVICE Unsigned unzigzag(Unsigned code) {
  return code >> 1 ^ (0 - (code & 1));
}

// The nth number of `width` bits. A width above 56 must be 64.
DEVICE u64 unpack(const u8* packed, u32 nth, u32 width) {
  const u32 bit = nth * width;
  return swap_bytes(load_number<u64>(packed + bit / 8)) << bit % 8 >> (64 - width);
}

// Joins the low seven bits of each byte.
DEVICE u64 join_sevens(u64 word) {
  word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
  word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
  return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
}

// Reads eight bytes at a time. Returns the varint's size, which the caller must compare with what
// is left, or UNSOUND if its value does not fit.
template <class Unsigned>
DEVICE i64 read_varint(Bytes in, Unsigned& value) {
  constexpr int BITS = 8 * sizeof(Unsigned);
  value = 0;
  ROLLED for (int at = 0; 7 * at < BITS && at < in.left(); at += 8) {
    const u64 word = load_number<u64>(in.at + at), ends = ~word & HIGH_BITS;
    const u64 bits = join_sevens(word & (ends ^ (ends - 1)));
    if (BITS - 7 * at < 56 && bits >> (BITS - 7 * at)) break;
    value |= Unsigned(bits) << 7 * at;
    if (ends) return at + trailing_zeros(ends) / 8 + 1;
  }
  return UNSOUND;
}
