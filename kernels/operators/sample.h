// Picks the rows of Spark's Bernoulli sample, which draws one double for each from an xorshift.
#pragma once
#include "core/block.h"

struct DrawSample {
  u64 seed;       // the generator's state at the partition's start
  i64 first_row;  // in the partition
  i64 rows;
  u64 lowest, limit;  // of the draws that keep a row, in units of 2^-53
  const u64* jumps;   // the matrices over GF(2) for 1, 2, 4 and more rows, each of 64 columns
  bool* is_kept;
};

DEVICE u64 next_bits(u64& state, int bits) {
  state ^= state << 21;
  state ^= state >> 35;
  state ^= state << 4;
  return state & ((u64(1) << bits) - 1);
}

// The generator is linear, so a lane can jump to its own rows.
DEVICE u64 state_after(u64 state, i64 rows, const u64* jumps) {
  for (; rows; rows /= 2, jumps += 64) {
    if (rows % 2 == 0) continue;
    u64 product = 0;
    for (int bit = 0; bit < 64; bit++) product ^= jumps[bit] & -(state >> bit & 1);
    state = product;
  }
  return state;
}

KERNEL(draw_sample, DrawSample) {
  const i64 lanes = i64(block_count()) * BLOCK, share = (args.rows + lanes - 1) / lanes;
  const i64 begin = (i64(block_id()) * BLOCK + lane_id()) * share;
  u64 state = state_after(args.seed, args.first_row + begin, args.jumps);
  for (i64 row = begin; row < smaller(begin + share, args.rows); row++) {
    const u64 high = next_bits(state, 26), draw = high << 27 | next_bits(state, 27);
    args.is_kept[row] = draw >= args.lowest && draw < args.limit;
  }
}
