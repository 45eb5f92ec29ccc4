// zlib's CRC-32 of one range of bytes, computed by a whole block.
//
// A CRC is linear: it is the sum of each word's remainder, times x to the power of the bits that
// follow that word. So the lanes can take the words in turn, and their loads lie side by side.
#pragma once
#include "core/crc32.h"
#include "core/unaligned.h"

// The product of two remainders, whose top bit is the coefficient of 1.
DEVICE constexpr u32 crc_product(u32 a, u32 b) {
  u32 product = 0;
  for (int bit = 31; bit >= 0; bit--) {
    product ^= (a >> bit & 1) * b;
    b = b >> 1 ^ (b & 1) * 0xedb88320u;
  }
  return product;
}

// What a remainder is multiplied by when so many words of eight bytes follow it.
DEVICE constexpr u32 crc_shift(i64 words) {
  constexpr u32 ONE = 1u << 31, X_TO_16 = ONE >> 16;
  const u32 x_to_32 = crc_product(X_TO_16, X_TO_16);
  u32 shift = ONE;
  for (u32 square = crc_product(x_to_32, x_to_32); words; words >>= 1) {
    if (words & 1) shift = crc_product(shift, square);
    square = crc_product(square, square);
  }
  return shift;
}

// `bytes` is aligned to eight. Every lane gets the result.
DEVICE u32 block_crc32(const u8* bytes, i64 size) {
  if (BLOCK == 1 || size < 8) return crc32(bytes, size);
  constexpr u32 PAST_OTHER_LANES = crc_shift(BLOCK);
  const i64 words = size / 8;
  u32 mine = 0, crc;
  i64 last = words - 1;
  FOR_EACH_IN_BLOCK (at, words) {
    const u64 word = reinterpret_cast<const u64*>(bytes)[at] ^ (at ? 0 : 0xffffffff);
    const u32 remainder = crc_of_half(u32(word >> 32), 0) ^ crc_of_half(u32(word), 4);
    mine = crc_product(mine, PAST_OTHER_LANES) ^ remainder;
    last = at;
  }
  mine = crc_product(mine, crc_shift(words - 1 - last));
  block_exclusive_sum(mine, crc, [](u32 left, u32 right) { return left ^ right; });
  for (i64 at = 8 * words; at < size; at++) {
    crc = crc >> 8 ^ REMAINDERS.after[0][(crc ^ bytes[at]) & 255];
  }
  return ~crc;
}
