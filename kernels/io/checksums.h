// Verifies the CRC-32 that Hadoop keeps for each fixed-size piece of a local file.
#pragma once
#include "core/crc32.h"
#include "core/spans.h"
#include "core/values.h"

// Some whole pieces of a file. Only the file's last piece is shorter than the others.
struct Pieces {
  i64 offset, size;
  i64 piece_size;
  i64 first_piece;  // the index of this range's first piece, counted over all the ranges
};

struct VerifyChecksums {
  const u8* bytes;
  const Pieces* ranges;
  const u8* checksums;  // big-endian
  i64 pieces;
  i64 range_count;
  i64* mismatches;
};

// The CRC of this lane's piece, which may be empty. All lanes of a wave call it together, and fetch
// a slice of each of their pieces at a time, so that neighbouring lanes load neighbouring words.
DEVICE u32 crc32_of_each(Str piece) {
  if constexpr (BLOCK == 1) return crc32(piece.data, piece.size);
  constexpr int WORDS = smaller(16, WAVE), SLICE = 8 * WORDS;
  SHARED(u64[BLOCK][WORDS + 1], slices);  // the spare word puts each slice in other banks
  const int word = wave_lane() % WORDS;
  u32 crc = ~0u;
  for (i64 done = 0; wave_ballot(done < piece.size); done += SLICE) {
    ROLLED for (int owner = wave_lane() / WORDS; owner < WAVE; owner += WAVE / WORDS) {
      const Str theirs = wave_shuffle(piece, owner);
      if (const i64 at = done + 8 * word; at < theirs.size) {
        slices[WAVE * wave_id() + owner][word] = leading_bytes(theirs.data + at, theirs.size - at);
      }
    }
    wave_sync();
    const u64* const own = slices[lane_id()];
    const int size = int(larger(0, smaller(piece.size - done, SLICE)));
    for (int at = 0; at < size / 8; at++) crc = crc_after_word(crc, own[at]);
    for (int at = 0; at < size % 8; at++) crc = crc_after_byte(crc, u8(own[size / 8] >> 8 * at));
    wave_sync();
  }
  return ~crc;
}

KERNEL(verify_checksums, VerifyChecksums) {
  const auto first_piece = [&](i64 range) { return args.ranges[range].first_piece; };
  FOR_EACH (piece, (args.pieces + WAVE - 1) / WAVE * WAVE) {
    Str bytes{};
    u32 expected = 0;  // as is the CRC of nothing
    if (piece < args.pieces) {
      const Pieces range = args.ranges[span_holding(piece, args.range_count, first_piece)];
      const i64 start = (piece - range.first_piece) * range.piece_size;
      bytes = {args.bytes + range.offset + start, smaller(range.piece_size, range.size - start)};
      const u32 stored = load_number<u32>(args.checksums + 4 * piece);
      expected = stored << 24 | (stored & 0xff00) << 8 | (stored >> 8 & 0xff00) | stored >> 24;
    }
    if (crc32_of_each(bytes) != expected) atomic_add(args.mismatches, 1);
  }
}
