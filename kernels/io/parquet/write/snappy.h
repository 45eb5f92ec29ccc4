// Snappy compression. No copy reaches outside its fragment of a page, so each has its own block.
#pragma once
#include "columnar/string_copy.h"
#include "io/parquet/write/layout.h"

constexpr i64 FRAGMENT_BYTES = 65536;

struct Fragment {
  i64 body_at, body_size;
  i64 page_size;  // which starts the stream; zero unless this is the page's first fragment
  i64 at, size;   // of the compressed bytes
};

constexpr i32 SHORTEST_COPY = 4, LONGEST_COPY = 64;

DEVICE i32 literal_tag_size(i32 length) { return (length > 0) + (length > 60) + (length > 256); }

// Each `put` returns the end of what it wrote.
DEVICE u8* put_literal_tag(u8* out, i32 length) {
  const i32 size = literal_tag_size(length);
  if (size) out[0] = u8((size == 1 ? length - 1 : 58 + size) << 2);
  for (i32 at = 1; at < size; at++) out[at] = u8((length - 1) >> 8 * (at - 1));
  return out + size;
}

DEVICE i32 copy_size(i32 length, i32 distance) { return 3 - (length < 12 && distance < 2048); }

DEVICE u8* put_copy(u8* out, i32 length, i32 distance) {
  const i32 size = copy_size(length, distance);
  out[0] = u8(size == 2 ? 1 | (length - 4) << 2 | distance >> 8 << 5 : 2 | (length - 1) << 2);
  // A lane that is alone may write too much, and so spares a branch that is hard to predict.
  out[1] = u8(distance);
  if (BLOCK == 1 || size == 3) out[2] = u8(distance >> 8);
  return out + size;
}

// How many bytes are equal from the two places on, up to `most`.
DEVICE i32 match_length(const u8* earlier, const u8* here, i32 most) {
  for (i32 length = 0; length < most; length += 8) {
    const u64 difference = load_number<u64>(earlier + length) ^ load_number<u64>(here + length);
    if (difference) return smaller(most, length + trailing_zeros(difference) / 8);
  }
  return most;
}

DEVICE u32 hash_of_four(u32 bytes, int bits) { return bytes * 0x9E3779B1u >> (32 - bits); }

// The one-lane form takes the first match that it finds, and searches ever more sparsely while it
// finds none. It may overwrite 16 bytes past the end.
DEVICE u8* compress_serially(u8* out, const u8* in, i32 size) {
  constexpr int MOST_BITS = 14;
  const int bits = smaller(MOST_BITS, 64 - leading_zeros(u64(size) | 255));
  u16 latest[1 << MOST_BITS];
  for (i32 slot = 0; slot < 1 << bits; slot++) latest[slot] = 0;
  i32 done = 0;
  for (i32 at = 1, misses = 32; at + SHORTEST_COPY <= size;) {
    const u32 four = load_unaligned<u32>(in + at);
    u16& slot = latest[hash_of_four(four, bits)];
    const i32 earlier = slot;
    slot = u16(at);
    if (load_unaligned<u32>(in + earlier) != four) {
      const i32 stride = misses >> 5;
      at += stride, misses += stride;
      continue;
    }
    if (const i32 literal = at - done; literal <= 16) {
      *out = u8((literal - 1) * 4);
      store_unaligned(out + 1, load_unaligned<u128>(in + done));
      out += literal + (literal > 0);
    } else {
      out = put_literal_tag(out, literal);
      copy_bytes(out, in + done, literal);
      out += literal;
    }
    const i32 distance = at - earlier;
    i32 length = 4 + match_length(in + earlier + 4, in + at + 4, size - at - 4);
    done = at += length, misses = 32;
    while (length > LONGEST_COPY) {
      const i32 part = smaller(LONGEST_COPY, length - SHORTEST_COPY);
      out = put_copy(out, part, distance);
      length -= part;
    }
    out = put_copy(out, length, distance);
    latest[hash_of_four(load_unaligned<u32>(in + at - 1), bits)] = u16(at - 1);
  }
  out = put_literal_tag(out, size - done);
  copy_bytes(out, in + done, size - done);
  return out + (size - done);
}

// Whether a walk from lane 0 stops at this lane, if each lane sends it on by its own `stride`.
// The jumps double in each round. `exit` is where the walk leaves the block.
DEVICE bool is_on_walk(i32 stride, i32& exit) {
  SHARED(i32[BLOCK], jumps);
  SHARED(bool[BLOCK], reached);
  i32 jump = jumps[lane_id()] = lane_id() + stride;
  bool is_reached = reached[lane_id()] = lane_id() == 0;
  barrier();
  while ((exit = jumps[0]) < BLOCK) {
    const i32 further = jump < BLOCK ? jumps[jump] : jump;
    barrier();
    if (is_reached && jump < BLOCK) reached[jump] = true;
    jumps[lane_id()] = jump = further;
    barrier();
    is_reached = reached[lane_id()];
  }
  barrier();  // the next call reuses the arrays
  return is_reached;
}

// Every lane looks for a match at its own byte of a tile. The greedy choice among those is a walk.
DEVICE u8* compress_in_tiles(u8* out, const u8* in, i32 size) {
  static_assert(BLOCK <= 256, "a lane's number takes the low byte of a mark");
  constexpr int BITS = 13;
  // The largest mark is that of the first lane of the latest tile, whatever the order of lanes.
  SHARED(u32[1 << BITS], marks);
  FOR_EACH_IN_BLOCK (slot, 1 << BITS) marks[slot] = 255;
  barrier();
  i32 done = 0;
  for (i32 tile = 0, advance; tile + SHORTEST_COPY <= size; tile += advance) {
    const i32 at = tile + lane_id();
    const bool may_match = at + SHORTEST_COPY <= size;
    u32* const slot = marks + (may_match ? hash_of_four(load_number<u32>(in + at), BITS) : 0);
    const u32 before_tile = *slot;
    barrier();
    if (may_match) atomic_max(slot, u32(tile) << 8 | u32(255 - lane_id()));
    barrier();
    i32 length = 0, distance = 0;
    for (int nth = 0; nth < 2; nth++) {
      const u32 mark = nth ? before_tile : *slot;
      const i32 earlier = i32(mark >> 8) + 255 - i32(mark & 255);
      const i32 most = may_match && earlier < at ? smaller(LONGEST_COPY, size - at) : 0;
      const i32 found = match_length(in + earlier, in + at, most);
      if (found > length) length = found, distance = at - earlier;
    }
    const bool matches = length >= SHORTEST_COPY;
    const bool copies = is_on_walk(matches ? length : 1, advance) && matches;
    const auto largest = [](i32 left, i32 right) { return larger(left, right); };
    i32 last_end, total;
    const i32 from = larger(done, block_exclusive_sum(copies ? at + length : 0, last_end, largest));
    const i32 literal = copies ? at - from : 0;
    const i32 mine = copies ? literal_tag_size(literal) + literal + copy_size(length, distance) : 0;
    u8* const to = put_literal_tag(out + block_exclusive_sum(mine, total), literal);
    wave_copy(to, Str{in + from, literal});
    if (copies) put_copy(to + literal, length, distance);
    done = larger(done, last_end), out += total;
  }
  if (lane_id() == 0) put_literal_tag(out, size - done);
  out += literal_tag_size(size - done);
  block_copy(out, in + done, size - done);
  barrier();  // the next call reuses `marks`
  return out + (size - done);
}

struct CompressArgs {
  Fragment* fragments;
  i64 count;
  const u8* bodies;
  u8* compressed;
};

KERNEL(compress_snappy, CompressArgs) {
  FOR_EACH_BY_BLOCK(number, args.count) {
    Fragment& fragment = args.fragments[number];
    const u8* const in = args.bodies + fragment.body_at;
    u8* const start = args.compressed + fragment.at;
    u8* out = start;
    if (fragment.page_size) {
      if (lane_id() == 0) put_varint(out, u32(fragment.page_size));
      out += varint_size(u32(fragment.page_size));
    }
    if constexpr (BLOCK == 1) {
      out = compress_serially(out, in, i32(fragment.body_size));
    } else {
      out = compress_in_tiles(out, in, i32(fragment.body_size));
    }
    if (lane_id() == 0) fragment.size = out - start;
  }
}
