// from_csv: parses each text into a struct, laid out as core/nested_value.h describes.
#pragma once
#include "io/csv/fields.h"

// The fields must come in order, and `bytes` must have room for all of them.
struct StructSink {
  TypeTable types;
  TypeNode type;
  u8* bytes;
  i64 size = 4 * type.parts;
  i32 next = 0;

  DEVICE const TypeNode& type_of(i32 field) const { return types[type.part(field)]; }

  DEVICE void nulls_before(i32 field) {
    for (; next < field; next++) store_unaligned(bytes + 4 * next, u32(size) | NULL_PART);
  }

  DEVICE u8* add(i32 field, i64 width) {
    nulls_before(field);
    store_unaligned(bytes + 4 * next++, u32(size));
    return bytes + (size += width) - width;
  }

  DEVICE void store(i32 field, Str text) {
    u8* const to = add(field, text.size);
    if (to != text.data) copy_bytes(to, text.data, text.size);
  }

  DEVICE void store_bits(i32 field, u128 bits) {
    store_low_bytes(add(field, type_of(field).width), bits, type_of(field).width);
  }

  DEVICE bool store_corrupt(i32 field, Str line) {
    return field >= next && (store(field, line), true);
  }

  // The text goes where the field will be, in case that is a string.
  DEVICE bool unescape(const CsvDialect& dialect, Str& text) {
    text = {bytes + size, unescape_csv(dialect, text, bytes + size)};
    return true;
  }
};

// Spark takes U+FFFF for the end of the line here.
DEVICE bool has_noncharacter(Str text) {
  const u8* const end = text.data + text.size;
  for (const u8* at = text.data;; at++) {
    at = find_marked(at, end, [](ByteGroup bytes) INLINED { return bytes.equal_to(0xef); });
    if (end - at < 3) return false;
    if (at[1] == 0xbf && at[2] == 0xbf) return true;
  }
}

KERNEL(parse_csv_structs, CsvArgs) {
  const Records& records = args.records;
  const TypeNode type = records.types[1];
  const i64 most_overhead = type.parts * (4 + larger(args.empty_value.size, i64(sizeof(u128))));
  parse_records(records, LineVerdict::ROW, [&](const Record& record) INLINED {
    const Str text = record.text;
    const i64 most_bytes = 2 * text.size + most_overhead;
    const auto write = [&](u8* to, i64 capacity) INLINED -> i64 {
      if (capacity < most_bytes) return most_bytes;
      StructSink sink{records.types, type, to};
      if (parse_csv_line(args, text, sink) != LineVerdict::ROW) return -1;
      sink.nulls_before(type.parts);
      return sink.size;
    };
    Str value;
    const bool is_written = !has_noncharacter(text) && record.slab.write(most_bytes, value, write);
    if (is_written) record.store(0, value);
    return row_if(is_written);
  });
}
