// Hadoop keeps a CRC-32 for each piece of a local file that it writes, and checks those it reads.
#pragma once
#include "parquet/spans.h"

// after[n][byte] is the remainder of a byte and n zero bytes, so that a word takes one step.
struct Remainders {
  u32 after[8][256] = {};

  DEVICE constexpr Remainders() {
    constexpr u32 POLYNOMIAL = 0xedb88320;
    for (u32 byte = 0; byte < 256; byte++) {
      u32 remainder = byte;
      for (int zeros = 0; zeros < 8; zeros++) {
        for (int bit = 0; bit < 8; bit++) remainder = remainder >> 1 ^ (remainder & 1) * POLYNOMIAL;
        after[zeros][byte] = remainder;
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

DEVICE u32 crc32(const u8* bytes, i64 size) {
  u32 crc = ~0u;
  i64 at = 0;
  for (; at + 8 <= size; at += 8) {
    crc = crc_of_half(load_unaligned<u32>(bytes + at + 4), 0) ^
          crc_of_half(load_unaligned<u32>(bytes + at) ^ crc, 4);
  }
  for (; at < size; at++) crc = crc >> 8 ^ REMAINDERS.after[0][(crc ^ bytes[at]) & 255];
  return ~crc;
}

// Some whole pieces of a file. Only the file's last piece is shorter than the others.
struct Pieces {
  const u8* bytes;
  i64 size;
  i64 piece_size;
  i64 first_piece;  // among those of all the ranges
};

struct VerifyChecksums {
  const Pieces* ranges;
  const u8* checksums;  // big-endian
  i64 pieces;
  i64 range_count;
  i64* mismatches;
};

KERNEL(verify_checksums, VerifyChecksums) {
  const auto first_piece = [&](i64 range) { return args.ranges[range].first_piece; };
  FOR_EACH (piece, args.pieces) {
    const Pieces range = args.ranges[span_holding(piece, args.range_count, first_piece)];
    const i64 start = (piece - range.first_piece) * range.piece_size;
    const u8* stored = args.checksums + 4 * piece;
    const u32 expected = u32(stored[0]) << 24 | stored[1] << 16 | stored[2] << 8 | stored[3];
    const u32 found = crc32(range.bytes + start, smaller(range.piece_size, range.size - start));
    if (found != expected) atomic_add(args.mismatches, 1);
  }
}
