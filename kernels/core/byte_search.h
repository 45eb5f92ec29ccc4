// Searches text eight bytes at a time. A test marks each byte of a word in that byte's top bit.
#pragma once
#include "core/values.h"

constexpr u64 EACH_BYTE = 0x0101010101010101, TOP_BITS = 0x80 * EACH_BYTE;

// `limit` is at most 0x80.
DEVICE u64 bytes_below(u64 word, u8 limit) {
  return ~(((word & ~TOP_BITS) + (0x80 - limit) * EACH_BYTE) | word) & TOP_BITS;
}

DEVICE u64 bytes_equal(u64 word, u8 byte) { return bytes_below(word ^ byte * EACH_BYTE, 1); }
