// zlib's CRC-32, by the slicing-by-8 method, or with carry-less multiplication where a CPU has it.
#pragma once
#include "core/prelude.h"

// Bits are reflected, so a remainder's highest bit stands for 1 and a shift right multiplies by x.
DEVICE constexpr u32 times_power_of_x(u32 remainder, int power) {
  constexpr u32 POLYNOMIAL = 0xedb88320;
  for (; power > 0; power--) remainder = remainder >> 1 ^ (remainder & 1) * POLYNOMIAL;
  return remainder;
}

// after[n][byte] is the remainder of a byte and n zero bytes, so that a word takes one step.
struct Remainders {
  u32 after[8][256] = {};

  DEVICE constexpr Remainders() {
    for (u32 byte = 0; byte < 256; byte++) {
      u32 remainder = byte;
      for (int zeros = 0; zeros < 8; zeros++) {
        after[zeros][byte] = remainder = times_power_of_x(remainder, 8);
      }
    }
  }
};
DEVICE_TABLE Remainders REMAINDERS;

DEVICE u32 crc_of_half(u32 half, int zeros) {
  const auto* after = REMAINDERS.after + zeros;
  return after[3][half & 255] ^ after[2][half >> 8 & 255] ^ after[1][half >> 16 & 255] ^
         after[0][half >> 24];
}

// A running CRC starts with every bit set, and is inverted at the end.
DEVICE u32 crc_after_word(u32 crc, u64 word) {
  return crc_of_half(u32(word >> 32), 0) ^ crc_of_half(u32(word) ^ crc, 4);
}

DEVICE u32 crc_after_byte(u32 crc, u8 byte) {
  return crc >> 8 ^ REMAINDERS.after[0][(crc ^ byte) & 255];
}

DEVICE u32 crc32(const u8* bytes, i64 size) {
  u32 crc = ~0u;
  i64 at = 0;
#if defined(HAS_C_LIBRARY) && defined(__PCLMUL__)
  // Folds 16 bytes onto the next 16, which leaves the remainder as it is.
  using Words = i64 __attribute__((vector_size(16)));
  constexpr i64 FIRST = i64(times_power_of_x(1u << 31, 128 + 32)) << 1,
                SECOND = i64(times_power_of_x(1u << 31, 128 - 32)) << 1;
  if (size >= 32) {
    Words folded = load_unaligned<Words>(bytes) ^ Words { crc, 0 };
    for (at = 16; at + 16 <= size; at += 16) {
      folded = __builtin_ia32_pclmulqdq128(folded, Words{FIRST, SECOND}, 0x00) ^
               __builtin_ia32_pclmulqdq128(folded, Words{FIRST, SECOND}, 0x11) ^
               load_unaligned<Words>(bytes + at);
    }
    crc = crc_after_word(crc_after_word(0, folded[0]), folded[1]);
  }
#endif
  for (; at + 8 <= size; at += 8) crc = crc_after_word(crc, load_unaligned<u64>(bytes + at));
  for (; at < size; at++) crc = crc_after_byte(crc, bytes[at]);
  return ~crc;
}
