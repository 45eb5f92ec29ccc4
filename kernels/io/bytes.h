// A bounds-checked cursor over untrusted bytes. Lanes that share work each have their own copy.
#pragma once
#include "core/prelude.h"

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
