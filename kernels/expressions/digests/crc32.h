// The CRC of zlib, a byte at a time.
#pragma once
#include "values.h"

DEVICE u32 crc32(Str message, Str remainders) {
  u32 crc = ~u32(0);
  for (i64 at = 0; at < message.size; at++) {
    crc = crc >> 8 ^ reinterpret_cast<const u32*>(remainders.data)[u8(crc ^ message.data[at])];
  }
  return ~crc;
}
