// Columns, strings, and Spark's equality and ordering. spark_gpu/columnar/batch.py describes the
// same columns to the host.
#pragma once
#include "core/unaligned.h"

// A string is a view, so that filters, joins and sorts never move its bytes. Allocations are
// padded, so an 8-byte load may run past the end of a string.
struct Str {
  const u8* data;
  i64 size;
};

template <class T>
struct Column {
  const T* values;
  const u8* valid;   // null when no value is null
  const i32* index;  // null when row i is at position i

  DEVICE i64 position(i64 row) const { return index ? index[row] : row; }
  DEVICE bool present(i64 position) const { return position >= 0 && (!valid || valid[position]); }

  // Whether the row holds a value. If not, `value` is zero.
  DEVICE bool read(i64 row, T& value) const {
    const i64 at = position(row);
    const bool found = present(at);
    value = found ? values[at] : T{};
    return found;
  }
};

template <class T>
struct ColumnWriter {
  T* values;
  u8* valid;  // null when no value will be null

  DEVICE void write(i64 row, T value, bool present) const {
    values[row] = value;
    if (valid) valid[row] = present;
  }
};

// The first `count` bytes, at most eight, as a little-endian word. `count` is positive.
DEVICE u64 leading_bytes(const u8* bytes, i64 count) {
  const u64 word =
      BLOCK == 1 ? load_unaligned<u64>(bytes) : load_bits(bytes, 0, 8 * u32(smaller(count, 8)));
  return count >= 8 ? word : word & ((u64(1) << (8 * count)) - 1);
}

template <class T>
DEVICE bool equal(T a, T b) {
  return a == b;
}
template <class T>
DEVICE bool less(T a, T b) {
  return a < b;
}

// To Spark, NaN equals itself and is the largest value, and the two zeros are equal.
DEVICE bool equal(f32 a, f32 b) { return a == b || (a != a && b != b); }
DEVICE bool equal(f64 a, f64 b) { return a == b || (a != a && b != b); }
DEVICE bool less(f32 a, f32 b) { return a < b || (a == a && b != b); }
DEVICE bool less(f64 a, f64 b) { return a < b || (a == a && b != b); }

DEVICE bool equal(Str a, Str b) {
  if (a.size != b.size) return false;
  for (i64 at = 0; at < a.size; at += 8) {
    const i64 left = a.size - at;
    if (leading_bytes(a.data + at, left) != leading_bytes(b.data + at, left)) return false;
  }
  return true;
}

DEVICE bool less(Str a, Str b) {
  const i64 shared = a.size < b.size ? a.size : b.size;
  for (i64 at = 0; at < shared; at += 8) {
    const u64 x = leading_bytes(a.data + at, shared - at),
              y = leading_bytes(b.data + at, shared - at);
    if (const int bit = trailing_zeros(x ^ y) & ~7; x != y) return u8(x >> bit) < u8(y >> bit);
  }
  return a.size < b.size;
}

#include "core/nested_value.h"
