// Packs numbers end to end, from the lowest bit of each byte. Numbers past the last are zero.
#pragma once
#include "io/parquet/write/layout.h"

// One byte of the packed form, for lanes that take a byte each.
template <class T>
DEVICE u8 packed_byte(const T* numbers, u32 count, u32 bits, u32 byte) {
  u32 at = 8 * byte / bits;
  if (at >= count) return 0;
  const u32 skipped = 8 * byte - at * bits;
  u32 packed = u32(numbers[at++]) >> skipped;
  for (u32 filled = bits - skipped; filled < 8 && at < count; filled += bits) {
    packed |= u32(numbers[at++]) << filled;
  }
  return u8(packed);
}

// The one-lane form, which writes exactly `size` bytes.
template <class T>
DEVICE void pack_serially(u8* out, i64 size, const T* numbers, i64 count, u32 bits) {
  u8* const end = out + size;
  u64 pending = 0;
  u32 filled = 0;
  for (i64 at = 0; at < count; at++) {
    pending |= u64(numbers[at]) << filled;
    if ((filled += bits) >= 32) {
      store_unaligned(out, u32(pending));
      out += 4, pending >>= 32, filled -= 32;
    }
  }
  for (; out < end; pending >>= 8) *out++ = u8(pending);
}

// The block writes PLAIN booleans. Returns their size.
DEVICE i64 put_booleans(u8* out, const i64* values, i64 count) {
  const i64 size = (count + 7) / 8;
  if constexpr (BLOCK == 1) {
    pack_serially(out, size, values, count, 1);
  } else {
    FOR_EACH_IN_BLOCK (byte, size) out[byte] = packed_byte(values, u32(count), 1, u32(byte));
  }
  return size;
}
