// DELTA_BINARY_PACKED: a first value, and then blocks of differences. A block has its smallest
// difference, and miniblocks that hold how much larger each one is, in a width of their own.
#pragma once
#include "io/bytes.h"
#include "core/unaligned.h"

DEVICE bool read_zigzag(Bytes& in, u64& value) {
  if (!in.varint(value)) return false;
  value = value >> 1 ^ -(value & 1);
  return true;
}

struct Miniblock {
  const u8* bytes;
  i64 first;  // among the differences
  u32 width;
  u64 smallest;

  DEVICE u64 difference(i64 at) const {
    if (width == 0) return smallest;
    return smallest + (load_bits(bytes, (at - first) * width, width) & ~u64(0) >> (64 - width));
  }
};

struct Miniblocks {
  i64 size, in_block;
  Miniblock current{nullptr, -size, 0, 0};
  Bytes widths{};

  DEVICE bool advance(Bytes& in) {
    if (!widths.left()) {
      if (!read_zigzag(in, current.smallest)) return false;
      widths.at = in.at;
      if (!in.skip(in_block)) return false;
      widths.end = in.at;
    }
    current = {in.at, current.first + size, *widths.at++, current.smallest};
    return current.width <= 64 && in.skip(size / 8 * current.width);
  }
};

// Writes the stream's values, which must be `count`, and moves `in` past them. A block's lanes call
// it together, and afterwards all see the values. As in rle.h, each lane takes one of a tile.
template <class T>
DEVICE_CPU_NOINLINE bool expand_deltas(Bytes& in, i64 count, T* out) {
  constexpr u64 LARGEST_BLOCK = 1 << 20;
  u64 block, parts, stated, last;
  if (!in.varint(block) || !in.varint(parts) || !in.varint(stated) || !read_zigzag(in, last)) {
    return false;
  }
  if (block > LARGEST_BLOCK || parts == 0 || parts > block || stated != u64(count)) return false;
  if (u32(block) % u32(8 * parts)) return false;
  Miniblocks miniblocks{u32(block) / u32(parts), i64(parts)};
  if (count && lane_id() == 0) out[0] = T(last);
  ROLLED for (i64 tile = 0; tile < count - 1; tile += BLOCK) {
    const i64 at = tile + lane_id();
    Miniblock own = miniblocks.current;
    while (miniblocks.current.first + miniblocks.size < smaller(count - 1, tile + BLOCK)) {
      if (!miniblocks.advance(in)) return false;
      if (at >= miniblocks.current.first) own = miniblocks.current;
    }
    const u64 difference = at < count - 1 ? own.difference(at) : 0;
    u64 total;
    const u64 before = block_exclusive_sum<u64>(difference, total);
    if (at < count - 1) out[at + 1] = T(last + before + difference);
    last += total;
  }
  barrier();
  return true;
}
