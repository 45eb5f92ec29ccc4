// What to_json and to_csv share: the text of a flat value, and room for the text of a record.
#pragma once
#include "columnar/nested_builder.h"
#include "columnar/type_table.h"
#include "expressions/datetime/format_pattern.h"
#include "expressions/text/format.h"
#include "expressions/text/format_floating.h"

constexpr int LONGEST_TIME_TEXT = 128;

struct TimeStyle {
  Str pattern;
  bool is_iso;  // Spark's default, which has a short cut
};

struct RecordSchema {
  TypeTable types;
  TimeStyle date, timestamp, timestamp_ntz;
};

// Writes two digits and the separator before them.
DEVICE u8* write_pair(u8* out, u8 separator, u32 number) {
  out[0] = separator, out[1] = u8('0' + number / 10), out[2] = u8('0' + number % 10);
  return out + 3;
}

// `room` has LONGEST_TIME_TEXT bytes.
DEVICE_NOINLINE Str format_time(u8* room, TimeStyle style, TypeKind kind, i64 micros, i64 offset) {
  const CivilDate date = civil_date(timestamp_to_date(micros, offset));
  if (!style.is_iso || u32(date.year) > 9999 || offset % 60) {
    return format_pattern(room, style.pattern, micros, offset);
  }
  u8* out = write_pair(room + 1, '0' + date.year / 100 % 10, date.year % 100);
  room[0] = u8('0' + date.year / 1000);
  out = write_pair(write_pair(out, '-', date.month), '-', date.day);
  if (kind == TypeKind::DATE) return {room, out - room};
  const u32 second = second_of_day(micros, offset), millis = u32(micro_of_second(micros)) / 1000;
  out = write_pair(write_pair(out, 'T', second / 3600), ':', second / 60 % 60);
  out = write_pair(write_pair(out, ':', second % 60), '.', millis / 10);
  *out++ = u8('0' + millis % 10);
  if (kind == TypeKind::TIMESTAMP && offset == 0) *out++ = 'Z';
  if (const u32 minutes = u32(java_abs(offset)) / 60) {
    out = write_pair(write_pair(out, offset < 0 ? '-' : '+', minutes / 60), ':', minutes % 60);
  }
  return {room, out - room};
}

// The parts of a nested value, as bytes whatever their type. A struct that is made only to be
// written is never built: its fields are `loose`.
struct RecordParts {
  Array<Str> whole;
  const Maybe<Str>* loose;
  i64 count;

  static DEVICE RecordParts of(Str bytes) {
    return {Array<Str>(bytes), nullptr, Array<Str>(bytes).count()};
  }

  DEVICE Maybe<Str> operator[](i64 at) const { return loose ? loose[at] : whole[at]; }

  DEVICE i64 bytes() const {
    i64 sum = whole.size;
    ROLLED for (i64 at = 0; loose && at < count; at++) sum += 4 + loose[at].value.size;
    return sum;
  }
};

// The result points into `field`, unless that is a view.
template <class T>
DEVICE Maybe<Str> loose_field(const Maybe<T>& field) {
  if (!field.present) return {};
  if constexpr (IS_VIEW<T>) {
    prefetch(field.value.data);
    return {field.value, true};
  } else {
    return {{reinterpret_cast<const u8*>(&field.value), sizeof(T)}, true};
  }
}

DEVICE i64 load_integer(Str bytes) {
  if (bytes.size == 8) return load_unaligned<i64>(bytes.data);
  if (bytes.size == 4) return load_unaligned<i32>(bytes.data);
  return bytes.size == 2 ? load_unaligned<i16>(bytes.data) : load_unaligned<i8>(bytes.data);
}

// Calls `put(text, is_bare)`. A text is bare if it is a finite number or a boolean.
template <bool SHORTEST, class Zone, class Put>
DEVICE void with_flat_text(const RecordSchema& schema, Zone zone, const TypeNode& type, Str bytes,
                           Put put) {
  u8 room[LONGEST_TIME_TEXT];
  const auto put_floating = [&](auto value) INLINED {
    TextWriter digits;
    format_floating<SHORTEST>(digits, value);
    put(Str{digits.bytes, digits.size}, value - value == 0);
  };
  switch (type.kind) {
    case TypeKind::BOOLEAN:
      return put(
          Str{reinterpret_cast<const u8*>(bytes.data[0] ? "true" : "false"), bytes.data[0] ? 4 : 5},
          true);
    case TypeKind::INTEGER:
      return put(format_integer(load_integer(bytes)), true);
    case TypeKind::FLOATING:
      if (type.width == 4) return put_floating(load_unaligned<f32>(bytes.data));
      return put_floating(load_unaligned<f64>(bytes.data));
    case TypeKind::DECIMAL: {
      const i128 value = type.width == 16 ? load_unaligned<i128>(bytes.data) : load_integer(bytes);
      return put(format_decimal(value, type.scale, false), true);
    }
    case TypeKind::DATE: {
      // As an offset from 1970, a date cannot overflow, as it would in microseconds.
      const i64 seconds = load_integer(bytes) * SECONDS_PER_DAY;
      return put(format_time(room, schema.date, type.kind, 0, seconds), false);
    }
    case TypeKind::TIMESTAMP: {
      const i64 micros = load_integer(bytes);
      return put(format_time(room, schema.timestamp, type.kind, micros, offset_at(zone, micros)),
                 false);
    }
    case TypeKind::TIMESTAMP_NTZ:
      return put(format_time(room, schema.timestamp_ntz, type.kind, load_integer(bytes), 0), false);
    default:
      return put(bytes, false);
  }
}

constexpr int DRAFT_ROOM = 768;

// A GPU stores whole aligned words, where `copy_bytes` would go byte by byte. The text is aligned.
DEVICE bool copy_to_arena(Arena arena, Str& text) {
  const i64 units = (text.size + sizeof(u128) - 1) / sizeof(u128);
  u8* const copy = BLOCK == 1 ? arena.allocate(text.size)
                              : reinterpret_cast<u8*>(allocate_aligned<u128>(arena, units));
  if (!copy) return false;
  if constexpr (BLOCK == 1) {
    copy_bytes(copy, text.data, text.size);
  } else {
    ROLLED for (i64 unit = 0; unit < units; unit++) {
      reinterpret_cast<u128*>(copy)[unit] = reinterpret_cast<const u128*>(text.data)[unit];
    }
  }
  text.data = copy;
  return true;
}

// Calls `write(out)` with room for `likely_size` bytes, and again if that was too little. A short
// text is drafted in the lane's own memory, so that it takes no more of the arena than it needs.
// Returns false if the arena ran out.
template <class Write>
DEVICE bool write_to_arena(Arena arena, Str& result, i64 likely_size, Write write) {
  alignas(u128) u8 draft[DRAFT_ROOM];
  TextWriter out;
  out.size = larger(likely_size, DRAFT_ROOM);
  do {
    out.capacity = out.size, out.size = 0;
    out.bytes = out.capacity == DRAFT_ROOM ? draft : arena.allocate(out.capacity);
    if (!out.bytes) return false;
    write(out);
  } while (out.size > out.capacity);
  result = {out.bytes, out.size};
  return out.bytes != draft || copy_to_arena(arena, result);
}
