// Reading untrusted bytes. The lanes of a wave follow the same bytes and share out the copying.
#pragma once
#include "prelude.h"

struct Bytes {
  const u8* at;
  const u8* end;

  DEVICE i64 left() const { return end - at; }

  DEVICE bool skip(u64 count) {
    if (count > u64(left())) return false;
    at += count;
    return true;
  }

  DEVICE bool varint(u64& value) {
    value = 0;
    for (int shift = 0; shift < 64 && at < end; shift += 7) {
      const u8 byte = *at++;
      value |= u64(byte & 0x7f) << shift;
      if (byte < 0x80) return true;
    }
    return false;
  }

  // Splits off the bytes that follow a 4-byte length.
  DEVICE bool prefixed(Bytes& part) {
    if (left() < 4) return false;
    const u32 size = load_unaligned<u32>(at);
    part.at = at += 4;
    if (!skip(size)) return false;
    part.end = at;
    return true;
  }
};

#define FOR_EACH_IN_WAVE(i, n) \
  ROLLED for (i64 i = wave_lane(), i##_end = (n); i < i##_end; i += WAVE)

// The ranges must not overlap.
DEVICE void wave_copy(u8* to, const u8* from, i64 size) {
  if constexpr (WAVE == 1) return copy_bytes(to, from, size);
  FOR_EACH_IN_WAVE(at, size) to[at] = from[at];
}
