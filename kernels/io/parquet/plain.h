// PLAIN values, of a data page or a dictionary, converted to the type that the query reads.
#pragma once
#include "io/bytes.h"
#include "io/parquet/layout.h"
#include "core/big_endian.h"
#include "core/values.h"
#include "io/records.h"
#include "core/unaligned.h"

// A signed number of 1 to 16 bytes.
DEVICE i128 big_endian_number(const u8* bytes, i64 size) {
  const u64 high = swap_bytes(load_number<u64>(bytes));
  if (size <= 8) return i64(high) >> (64 - 8 * size);
  const u64 low = swap_bytes(load_number<u64>(bytes + 8));
  return i128(u128(high) << 64 | low) >> (128 - 8 * size);
}

// INT96 is nanoseconds and a Julian day. Spark's sum wraps, and the files that it writes rely on
// that.
DEVICE i64 julian_micros(const u8* bytes) {
  constexpr u32 EPOCH_DAY = 2440588;
  constexpr u64 MICROS_PER_DAY = 86400000000ull;
  const i64 days = i32(load_number<u32>(bytes + 8) - EPOCH_DAY);
  return i64(u64(days) * MICROS_PER_DAY + u64(load_number<i64>(bytes) / 1000));
}

DEVICE i128 stored_integer(Form form, const u8* bytes, i64 size) {
  if (form == Form::BIG_ENDIAN_BYTES) return big_endian_number(bytes, size);
  if (form == Form::JULIAN) return julian_micros(bytes);
  if (form == Form::UNSIGNED) return size == 4 ? load_number<u32>(bytes) : load_number<u64>(bytes);
  return size == 4 ? i64(load_number<i32>(bytes)) : load_number<i64>(bytes);
}

// Scales and stores integers of any width, and notes any that lie outside the target's range.
struct IntegerWriter {
  u8* values;
  i64 width;
  i128 factor, lowest, highest;
  bool out_of_range = false;

  DEVICE IntegerWriter(const Target& target, u8* values)
      : values(values),
        width(target.width),
        factor(target.factor.value()),
        lowest(target.lowest.value()),
        highest(target.highest.value()) {}

  // Every lane calls it, once all have written.
  DEVICE Fault fault() const { return block_any(out_of_range) ? Fault::OUT_OF_RANGE : Fault::NONE; }

  DEVICE void write_big_endian(i64 at, Str value) {
    const bool fits = value.size >= 1 && value.size <= 16;
    out_of_range |= !fits;
    if (fits) write(at, big_endian_number(value.data, value.size));
  }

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
  DEVICE void copy(const u8* CPU_RESTRICT bytes, i64 count) {
    Value* CPU_RESTRICT out = reinterpret_cast<Value*>(values);
    const Value low = Value(lowest), high = Value(highest);
    Value outside = 0;
    FOR_EACH_IN_BLOCK (at, count) {
      const Value value = out[at] = load_number<Stored>(bytes + at * sizeof(Stored));
      outside |= Value(value < low) | Value(value > high);
    }
    out_of_range |= outside != 0;
  }

  DEVICE void convert(Form form, const u8* bytes, i64 size, i64 count) {
    const bool unscaled = form == Form::SIGNED && factor == 1;
    if (unscaled && size == 8 && width == 8) return copy<i64, i64>(bytes, count);
    if (unscaled && size == 4 && width == 8) return copy<i32, i64>(bytes, count);
    if (unscaled && size == 4 && width == 4) return copy<i32, i32>(bytes, count);
    FOR_EACH_IN_BLOCK (at, count) write(at, stored_integer(form, bytes + at * size, size));
  }
};

template <class Stored, class Value>
DEVICE void cast_values(const u8* CPU_RESTRICT bytes, i64 count, u8* CPU_RESTRICT values) {
  Value* out = reinterpret_cast<Value*>(values);
  FOR_EACH_IN_BLOCK (at, count) out[at] = Value(load_number<Stored>(bytes + at * sizeof(Stored)));
}

// Each value follows its length. A block's lanes take one value each, a window at a time.
template <class Write>
DEVICE bool for_each_byte_array(Bytes in, i64 count, Write write) {
  constexpr int PREFIX = 4;
  for (i64 done = 0; done < count;) {
    if constexpr (BLOCK == 1) {
      Bytes value;
      if (!in.prefixed(value)) return false;
      write(done++, Str{value.at, value.left()});
    } else {
      if (in.left() < PREFIX) return false;
      const u8* const bytes = in.at;
      const auto length = [&](int at) { return PREFIX + i64(load_number<u32>(bytes + at)); };
      const int window = int(smaller(WINDOW_BYTES, in.left() - PREFIX + 1));
      const int start = start_of_record(window, length);
      const bool has_value = start < window && done + lane_id() < count;
      const i64 size = has_value ? length(start) : 0;
      const i64 total = block_sum(size << 16 | has_value);  // of the bytes, and of the values
      if (!in.skip(total >> 16)) return false;
      if (has_value) write(done + lane_id(), Str{bytes + start + PREFIX, size - PREFIX});
      done += u16(total);
    }
  }
  return true;
}

DEVICE_CPU_NOINLINE Fault read_plain(Bytes in, i64 count, const Target& target, u8* values) {
  const Form form = target.format.form;
  const i64 size = target.format.stored_width;
  if (in.left() < (form == Form::BITS ? (count + 7) / 8 : count * size)) return Fault::BAD_VALUES;
  Str* views = reinterpret_cast<Str*>(values);
  IntegerWriter integers(target, values);
  bool complete = true;
  if (form == Form::BITS) {
    FOR_EACH_IN_BLOCK (at, count) values[at] = in.at[at / 8] >> at % 8 & 1;
  } else if (form == Form::COPY) {
    (size == 4 ? cast_values<u32, u32>(in.at, count, values)
               : cast_values<u64, u64>(in.at, count, values));
  } else if (form == Form::FLOAT_TO_DOUBLE) {
    cast_values<f32, f64>(in.at, count, values);
  } else if (form == Form::INT_TO_DOUBLE) {
    cast_values<i32, f64>(in.at, count, values);
  } else if (form == Form::VIEW && size) {
    FOR_EACH_IN_BLOCK (at, count) views[at] = Str{in.at + at * size, size};
  } else if (form == Form::VIEW) {
    complete = for_each_byte_array(in, count, [&](i64 at, Str value) { views[at] = value; });
  } else if (size) {
    integers.convert(form, in.at, size, count);
  } else {
    complete = for_each_byte_array(
        in, count, [&](i64 at, Str value) { integers.write_big_endian(at, value); });
  }
  return complete ? integers.fault() : Fault::BAD_VALUES;
}
