// The PLAIN encoding.
#pragma once
#include "columnar/string_copy.h"
#include "io/parquet/write/bit_packing.h"

// A float is held as an integer that sorts as it does. Flipping again gives back its bits.
DEVICE i64 flip_if_negative(i64 bits, Physical type) {
  const i64 magnitude = type == Physical::FLOAT ? 0x7fffffff : 0x7fffffffffffffff;
  return bits < 0 ? bits ^ magnitude : bits;
}

DEVICE bool is_floating(Physical type) {
  return type == Physical::FLOAT || type == Physical::DOUBLE;
}

DEVICE i64 infinity_of(Physical type) {
  return type == Physical::FLOAT ? 0x7f800000 : 0x7ff0000000000000;
}

// The nanoseconds within the day, and then the Julian day. As in Spark, the sum wraps around and
// the division rounds towards zero.
DEVICE u128 int96_of(i64 micros) {
  constexpr i64 MICROS_PER_DAY = 86400000000, JULIAN_DAY_OF_1970 = 2440588;
  const i64 julian = i64(u64(micros) + u64(JULIAN_DAY_OF_1970 * MICROS_PER_DAY));
  return u128(u32(julian / MICROS_PER_DAY)) << 64 | u64(julian % MICROS_PER_DAY * 1000);
}

// A value's bytes, with the first in the lowest bits.
DEVICE u128 plain_bytes_of(i64 value, Physical type, i64) {
  if (type == Physical::INT96) return int96_of(value);
  return u64(is_floating(type) ? flip_if_negative(value, type) : value);
}

// A wide decimal is big-endian.
DEVICE u128 plain_bytes_of(i128 value, Physical, i64 width) {
  u128 reversed = 0;
  for (int at = 0; at < 16; at++) reversed = reversed << 8 | u8(value >> 8 * at);
  return reversed >> 8 * (16 - width);
}

// A string's first eight bytes, with zeros past its end. It has no branch that a CPU could miss.
DEVICE u64 first_word(Str text) {
  if (!text.size) return 0;
  const int unused = 64 - 8 * int(smaller(text.size, 8));
  return load_number<u64>(text.data) << unused >> unused;
}

template <class T>
DEVICE i64 plain_size(T, const Leaf& leaf) {
  return leaf.width;
}
DEVICE i64 plain_size(Str value, const Leaf&) { return 4 + value.size; }

// The block writes the values, and may overwrite 16 more bytes. Returns their size.
template <class T>
DEVICE i64 put_plain(u8* out, const T* values, i64 count, const Leaf& leaf) {
  const Physical type = leaf.type;
  const i64 width = leaf.width;
  if constexpr (BLOCK == 1) {
    for (i64 at = 0; at < count; at++) {
      store_unaligned(out + at * width, plain_bytes_of(values[at], type, width));
    }
  } else {
    // A lane takes a byte, since the values are not aligned in the page.
    FOR_EACH_IN_BLOCK (at, count * width) {
      const u32 value = u32(at) / u32(width), byte = u32(at) % u32(width);
      out[at] = u8(plain_bytes_of(values[value], type, width) >> 8 * byte);
    }
  }
  return count * width;
}

DEVICE i64 put_plain(u8* out, const Str* values, i64 count, const Leaf&) {
  i64 size = 0;
  for (i64 tile = 0; tile < count; tile += BLOCK) {
    const bool has_value = tile + lane_id() < count;
    const Str value = has_value ? values[tile + lane_id()] : Str{};
    i64 total;
    u8* const to = out + size + block_exclusive_sum(has_value ? 4 + value.size : 0, total);
    if (has_value) store_unaligned(to, u32(value.size));
    wave_copy(to + 4, value);
    size += total;
  }
  return size;
}
