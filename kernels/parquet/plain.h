// PLAIN values, of a data page or a dictionary, converted to the type that the query reads.
#pragma once
#include "parquet/bytes.h"
#include "parquet/layout.h"
#include "values.h"

DEVICE u64 reversed_bytes(u64 word) {
  word = (word & 0x00ff00ff00ff00ffull) << 8 | (word >> 8 & 0x00ff00ff00ff00ffull);
  word = (word & 0x0000ffff0000ffffull) << 16 | (word >> 16 & 0x0000ffff0000ffffull);
  return word << 32 | word >> 32;
}

// A signed number of 1 to 16 bytes.
DEVICE i128 big_endian_number(const u8* bytes, i64 size) {
  const u64 high = reversed_bytes(load_unaligned<u64>(bytes));
  if (size <= 8) return i64(high) >> (64 - 8 * size);
  const u64 low = reversed_bytes(load_unaligned<u64>(bytes + 8));
  return i128(u128(high) << 64 | low) >> (128 - 8 * size);
}

// INT96 is nanoseconds and a Julian day. The sum wraps in Spark, which files it wrote rely on.
DEVICE i64 julian_micros(const u8* bytes) {
  constexpr u32 EPOCH_DAY = 2440588;
  constexpr u64 MICROS_PER_DAY = 86400000000ull;
  const i64 days = i32(load_unaligned<u32>(bytes + 8) - EPOCH_DAY);
  return i64(u64(days) * MICROS_PER_DAY + u64(load_unaligned<i64>(bytes) / 1000));
}

DEVICE i128 stored_integer(Form form, const u8* bytes, i64 size) {
  if (form == Form::BIG_ENDIAN_BYTES) return big_endian_number(bytes, size);
  if (form == Form::JULIAN) return julian_micros(bytes);
  if (form == Form::UNSIGNED) return leading_bytes(bytes, size);
  return size == 4 ? i64(load_unaligned<i32>(bytes)) : load_unaligned<i64>(bytes);
}

// Scales and stores integers of any width, and notes any that lie outside the target's range.
struct IntegerWriter {
  u8* values;
  i64 width;
  i128 factor, lowest, highest;
  bool out_of_range;

  DEVICE void write(i64 at, i128 stored) {
    out_of_range |= (stored < lowest) | (stored > highest);
    const u128 value = u128(stored) * u128(factor);
    if (width == 8) {
      reinterpret_cast<u64*>(values)[at] = u64(value);
    } else if (width == 16) {
      reinterpret_cast<u128*>(values)[at] = value;
    } else if (width == 4) {
      reinterpret_cast<u32*>(values)[at] = u32(value);
    } else if (width == 2) {
      reinterpret_cast<u16*>(values)[at] = u16(value);
    } else {
      values[at] = u8(value);
    }
  }

  // The common case of no scaling, in a loop simple enough for vector instructions.
  template <class Stored, class Value>
  DEVICE void copy(const u8* __restrict__ bytes, i64 count) {
    Value* __restrict__ out = reinterpret_cast<Value*>(values);
    const Value low = Value(lowest), high = Value(highest);
    Value outside = 0;
    FOR_EACH_IN_WAVE(at, count) {
      const Value value = out[at] = load_unaligned<Stored>(bytes + at * sizeof(Stored));
      outside |= Value(value < low) | Value(value > high);
    }
    out_of_range |= outside != 0;
  }

  DEVICE void convert(Form form, const u8* bytes, i64 size, i64 count) {
    const bool unscaled = form == Form::SIGNED && factor == 1;
    if (unscaled && size == 8 && width == 8) return copy<i64, i64>(bytes, count);
    if (unscaled && size == 4 && width == 8) return copy<i32, i64>(bytes, count);
    if (unscaled && size == 4 && width == 4) return copy<i32, i32>(bytes, count);
    FOR_EACH_IN_WAVE(at, count) write(at, stored_integer(form, bytes + at * size, size));
  }
};

template <class Stored, class Value>
DEVICE void cast_values(const u8* __restrict__ bytes, i64 count, u8* __restrict__ values) {
  Value* out = reinterpret_cast<Value*>(values);
  FOR_EACH_IN_WAVE(at, count) out[at] = Value(load_unaligned<Stored>(bytes + at * sizeof(Stored)));
}

// Each length says where the next one is, so all lanes follow them and take turns to write.
template <class Write>
DEVICE bool for_each_byte_array(Bytes in, i64 count, Write write) {
  for (i64 at = 0; at < count; at++) {
    Bytes value;
    if (!in.prefixed(value)) return false;
    if (at % WAVE == wave_lane()) write(at, Str{value.at, value.left()});
  }
  return true;
}

DEVICE_CPU_NOINLINE Fault read_plain(Bytes in, i64 count, const Chunk& chunk, const Target& target,
                                     u8* values) {
  const Form form = chunk.form;
  const i64 size = chunk.stored_width;
  if (in.left() < (form == Form::BITS ? (count + 7) / 8 : count * size)) return Fault::BAD_VALUES;
  Str* views = reinterpret_cast<Str*>(values);
  IntegerWriter integers{
      values, target.width, target.factor.value(), target.lowest.value(), target.highest.value(),
      false};
  bool complete = true;
  if (form == Form::BITS) {
    FOR_EACH_IN_WAVE(at, count) values[at] = in.at[at / 8] >> at % 8 & 1;
  } else if (form == Form::COPY) {
    (size == 4 ? cast_values<u32, u32>(in.at, count, values)
               : cast_values<u64, u64>(in.at, count, values));
  } else if (form == Form::FLOAT_TO_DOUBLE) {
    cast_values<f32, f64>(in.at, count, values);
  } else if (form == Form::INT_TO_DOUBLE) {
    cast_values<i32, f64>(in.at, count, values);
  } else if (form == Form::VIEW && size) {
    FOR_EACH_IN_WAVE(at, count) views[at] = Str{in.at + at * size, size};
  } else if (form == Form::VIEW) {
    complete = for_each_byte_array(in, count, [&](i64 at, Str value) { views[at] = value; });
  } else if (size) {
    integers.convert(form, in.at, size, count);
  } else {
    complete = for_each_byte_array(in, count, [&](i64 at, Str value) {
      const bool fits = value.size >= 1 && value.size <= 16;
      integers.out_of_range |= !fits;
      if (fits) integers.write(at, big_endian_number(value.data, value.size));
    });
  }
  if (!complete) return Fault::BAD_VALUES;
  return wave_ballot(integers.out_of_range) ? Fault::OUT_OF_RANGE : Fault::NONE;
}
