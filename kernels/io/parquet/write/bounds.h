// The least and the greatest value of each page, for the column index, and of each chunk.
#pragma once
#include "io/parquet/write/plain.h"

// Spark's writer cuts a page's bounds to this length.
constexpr i64 PAGE_BOUND_BYTES = 64;
// It gives a chunk no bounds if the two together would take this much.
constexpr i64 CHUNK_BOUND_BYTES = 4096;

// Room for an `Extremes` of any type.
struct AnyExtremes {
  i64 words[4];
};

struct ChunkBounds {
  AnyExtremes extremes;
  i64 low_size, high_size;
  i64 is_set, padding;
  u8 low[4096];  // as PLAIN values, but for a string's length
  u8 high[4096];
};
static_assert(sizeof(ChunkBounds::low) == CHUNK_BOUND_BYTES && sizeof(ChunkBounds) % 16 == 0);

template <class T>
DEVICE bool precedes(T a, T b) {
  return a < b;
}

DEVICE bool precedes(Str a, Str b) {
  const i64 shared = smaller(a.size, b.size);
  for (i64 at = 0; at < shared; at += 8) {
    const u64 left = leading_bytes(a.data + at, shared - at);
    const u64 right = leading_bytes(b.data + at, shared - at);
    if (left == right) continue;
    const int shift = trailing_zeros(left ^ right) & 56;
    return u8(left >> shift) < u8(right >> shift);
  }
  return a.size < b.size;
}

template <class T>
struct Extremes {
  T low, high;

  DEVICE Extremes operator+(Extremes other) const {
    return {precedes(other.low, low) ? other.low : low,
            precedes(high, other.high) ? other.high : high};
  }
};

template <class T>
DEVICE Extremes<T> extremes_of_lane(const T* values, i64 count) {
  Extremes<T> found{values[0], values[0]};
  FOR_EACH_IN_BLOCK (at, count) found = found + Extremes<T>{values[at], values[at]};
  return found;
}

// A string's first seven bytes and then its size up to eight, as a number that sorts as strings do.
// Equal prefixes mean equal strings, unless the size is eight.
DEVICE u64 sort_prefix(Str text) {
  u64 word = first_word(text);
  word = word >> 32 | word << 32;
  word = (word >> 16 & 0x0000ffff0000ffff) | (word & 0x0000ffff0000ffff) << 16;
  word = (word >> 8 & 0x00ff00ff00ff00ff) | (word & 0x00ff00ff00ff00ff) << 8;
  return (word & ~u64(255)) | u64(smaller(text.size, 8));
}

DEVICE Extremes<Str> extremes_of_lane(const Str* values, i64 count) {
  Extremes<Str> found{values[0], values[0]};
  u64 low = sort_prefix(found.low), high = low;
  FOR_EACH_IN_BLOCK (at, count) {
    const Str value = values[at];
    const u64 prefix = sort_prefix(value), is_cut = value.size >= 8;
    if (prefix < low + is_cut && precedes(value, found.low)) found.low = value, low = prefix;
    if (prefix + is_cut > high && precedes(found.high, value)) found.high = value, high = prefix;
  }
  return found;
}

template <class T>
DEVICE Extremes<T>& extremes_in(AnyExtremes& any) {
  return reinterpret_cast<Extremes<T>&>(any);
}

// Returns its size.
template <class T>
DEVICE i64 put_bound(u8* out, T value, const Leaf& leaf) {
  const u128 bytes = plain_bytes_of(value, leaf.type, leaf.width);
  const i64 size = larger(leaf.width, 1);
  for (i64 at = 0; at < size; at++) out[at] = u8(bytes >> 8 * at);
  return size;
}

// Each of these writes a size and then the bytes, at `low` and at `high`. False if it cannot.
template <class T>
DEVICE bool put_page_bounds(u8* low, u8* high, Extremes<T> found, const Leaf& leaf) {
  low[0] = u8(put_bound(low + 1, found.low, leaf));
  high[0] = u8(put_bound(high + 1, found.high, leaf));
  return !is_floating(leaf.type) || found.high <= infinity_of(leaf.type);
}

// Text that is cut stays valid UTF-8. An upper bound is then raised by one in its last byte.
DEVICE bool put_page_bounds(u8* low, u8* high, Extremes<Str> found, const Leaf&) {
  const auto continues = [](Str text, i64 at) { return at < text.size && text.data[at] >> 6 == 2; };
  i64 size = smaller(found.low.size, PAGE_BOUND_BYTES);
  while (size && continues(found.low, size)) size--;
  low[0] = u8(size);
  copy_bytes(low + 1, found.low.data, size);

  const bool is_cut = found.high.size > PAGE_BOUND_BYTES;
  const auto can_rise = [](u8 byte) { return byte < 0xbf && byte != 0x7f; };
  size = smaller(found.high.size, PAGE_BOUND_BYTES);
  while (is_cut && size && (continues(found.high, size) || !can_rise(found.high.data[size - 1]))) {
    size--;
  }
  high[0] = u8(size);
  copy_bytes(high + 1, found.high.data, size);
  if (is_cut && size) high[size]++;
  return size || !is_cut;
}

struct BoundsArgs {
  Slice slice;
  AnyExtremes* extremes;  // of each page
  u8* page_bounds;        // two of 1 + PAGE_BOUND_BYTES for each page, zeroed
  ChunkBounds* chunk_bounds;
};

// INT96 has no order in the format.
DEVICE bool has_bounds(const PageState& page, const Leaf& leaf) {
  return page.rows && page.values && leaf.type != Physical::INT96;
}

KERNEL(bound_pages, BoundsArgs) {
  FOR_EACH_BY_BLOCK(number, args.slice.page_count) {
    PageState& page = args.slice.pages[number];
    const Leaf leaf = args.slice.leaves[page.leaf];
    if (!has_bounds(page, leaf)) continue;
    with_held_type(leaf, [&](auto zero) INLINED {
      using T = decltype(zero);
      const T* const values = args.slice.values_of<T>(page);
      Extremes<T> found;
      block_exclusive_sum(extremes_of_lane(values, page.values), found);
      if (lane_id() != 0) return;
      if constexpr (!IS_VIEW<T>) {
        // The format wants a lower bound of zero to be -0.0, held as -1, and an upper one 0.0.
        if (is_floating(leaf.type) && found.low == 0) found.low = -1;
        if (is_floating(leaf.type) && found.high == -1) found.high = 0;
      }
      extremes_in<T>(args.extremes[number]) = found;
      u8* const low = args.page_bounds + 2 * (1 + PAGE_BOUND_BYTES) * number;
      page.is_unbounded = !put_page_bounds(low, low + 1 + PAGE_BOUND_BYTES, found, leaf);
    });
  }
}

template <class T>
DEVICE i64 keep_bound(u8* out, T& value, const Leaf& leaf) {
  return put_bound(out, value, leaf);
}

// The string must outlive its batch. One that is cut here is too long to be written anyway.
DEVICE i64 keep_bound(u8* out, Str& value, const Leaf&) {
  const i64 size = smaller(value.size, CHUNK_BOUND_BYTES);
  if (value.data != out) copy_bytes(out, value.data, size);
  value = {out, size};
  return size;
}

KERNEL(bound_chunks, BoundsArgs) {
  FOR_EACH (number, args.slice.leaf_count) {
    const Leaf leaf = args.slice.leaves[number];
    const ChunkState& chunk = args.slice.chunks[number];
    ChunkBounds& bounds = args.chunk_bounds[number];
    with_held_type(leaf, [&](auto zero) {
      using T = decltype(zero);
      Extremes<T>& so_far = extremes_in<T>(bounds.extremes);
      for (i64 page = chunk.first_page; page < chunk.first_page + chunk.pages; page++) {
        if (!has_bounds(args.slice.pages[page], leaf)) continue;
        const Extremes<T> found = extremes_in<T>(args.extremes[page]);
        so_far = bounds.is_set ? so_far + found : found;
        bounds.is_set = true;
      }
      if (!bounds.is_set) return;
      bounds.low_size = keep_bound(bounds.low, so_far.low, leaf);
      bounds.high_size = keep_bound(bounds.high, so_far.high, leaf);
    });
  }
}
