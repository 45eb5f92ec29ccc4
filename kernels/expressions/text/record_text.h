// What to_json and to_csv share: the text of a flat value, and room for the text of a record.
#pragma once
#include "columnar/type_table.h"
#include "core/arena.h"
#include "expressions/datetime/format_pattern.h"
#include "expressions/text/format.h"
#include "expressions/text/format_floating.h"

constexpr int LONGEST_TIME_TEXT = 128;

struct RecordSchema {
  TypeTable types;
  Str date, timestamp, timestamp_ntz;  // patterns
};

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
    case TypeKind::DATE:
      // As an offset from 1970, a date cannot overflow, as it would in microseconds.
      return put(format_pattern(room, schema.date, 0, load_integer(bytes) * SECONDS_PER_DAY),
                 false);
    case TypeKind::TIMESTAMP: {
      const i64 micros = load_integer(bytes);
      return put(format_pattern(room, schema.timestamp, micros, offset_at(zone, micros)), false);
    }
    case TypeKind::TIMESTAMP_NTZ:
      return put(format_pattern(room, schema.timestamp_ntz, load_integer(bytes), 0), false);
    default:
      return put(bytes, false);
  }
}

// Calls `write(out)` with room for `likely_size` bytes, and again if that was too little. Returns
// false if the arena ran out.
template <class Write>
DEVICE bool write_to_arena(Arena arena, Str& result, i64 likely_size, Write write) {
  TextWriter out;
  out.size = likely_size;
  do {
    out.capacity = out.size, out.size = 0;
    if (!(out.bytes = arena.allocate(out.capacity))) return false;
    write(out);
  } while (out.size > out.capacity);
  result = {out.bytes, out.size};
  return true;
}
