// Parses JSON into columns: a file's lines, and the documents of from_json.
#pragma once
#include "io/json/nested.h"
#include "io/lines/records.h"

struct JsonArgs {
  Records records;
  JsonSchema schema;
  i64 has_documents;  // then each text is the value of the one column, and a null gives null
};

DEVICE bool store_nested(const JsonSchema& schema, JsonCursor& cursor, i32 column,
                         const Record& record) {
  const u8* end = nullptr;
  Str value;
  const auto write = [&](u8* to, i64 capacity) INLINED {
    return write_nested_json(schema, 1 + column, cursor, end, to, capacity);
  };
  if (!record.slab.write(cursor.end - cursor.at, value, write)) return false;
  record.store(column, value);
  return cursor.move_to(end);
}

DEVICE bool store_member(const JsonSchema& schema, JsonCursor& cursor, i32 column,
                         const Record& record) {
  const TypeNode& type = record.type_of(column);
  if (type.is_nested()) return store_nested(schema, cursor, column, record);
  if (type.kind != TypeKind::STRING) {
    u128 bits;
    if (!cursor.move_to(read_json_scalar(schema, type, cursor, bits))) return false;
    return record.store_bits(column, bits), true;
  }
  JsonText text;
  if (!text.read(schema, cursor)) return false;
  Str value = text.source;
  const auto write = [&](u8* to, i64 room) INLINED { return text.write(schema, to, room); };
  if (text.form != JsonText::AS_IT_IS && !record.slab.write(value.size, value, write)) return false;
  return record.store(column, value), true;
}

// A name that occurs twice is refused, since Spark's filters see its first value and not its last.
DEVICE LineVerdict parse_json_line(const JsonSchema& schema, JsonCursor cursor,
                                   const Record& record) {
  constexpr u8 SEEN_NULL = 2;
  if (cursor.is_done()) return LineVerdict::NO_ROW;
  const TypeNode row = schema.types[0];
  bool has_null = false;
  const auto read_member = [&]() INLINED {
    JsonString name;
    if (!cursor.read_name(name) || name.has_escapes) return false;
    const i32 column = schema.find_field(row, name.text);
    if (column < 0) return cursor.skip_value();
    if (record.valid(column)) return false;
    if (*cursor.at != 'n') return store_member(schema, cursor, column, record);
    record.valid(column) = SEEN_NULL, has_null = true;
    return cursor.take_word("null");
  };
  bool is_parsed = cursor.take('{');
  if (is_parsed && cursor.next() != '}') {
    while ((is_parsed = read_member()) && cursor.take(',')) continue;
  }
  for (i32 column = 0; has_null && column < row.parts; column++) record.valid(column) &= ~SEEN_NULL;
  return row_if(is_parsed && cursor.take('}') && cursor.is_done());
}

// One kernel for both, since NVRTC compiles each function again for each kernel that calls it.
KERNEL(parse_json, JsonArgs) {
  parse_records(args.records, row_if(args.has_documents), [&](const Record& record) INLINED {
    JsonCursor cursor{{record.text.data, record.text.data + record.text.size}};
    if (!args.has_documents) return parse_json_line(args.schema, cursor, record);
    return row_if(cursor.next() && store_nested(args.schema, cursor, 0, record) &&
                  cursor.is_done());
  });
}
