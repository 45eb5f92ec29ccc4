// Converts a JSON object or array to a nested value, in one pass over its text.
#pragma once
#include "io/json/parts.h"
#include "io/json/values.h"

struct NestedJsonWriter : PartBuffer {
  const JsonSchema& schema;
  JsonCursor cursor;

  DEVICE bool add_text(const JsonText& text) {
    const i64 written = text.write(schema, bytes + size, limit - size);
    return written >= 0 && grow(written);
  }

  DEVICE bool add_flat(const TypeNode& type) {
    JsonText text;
    if (type.kind == TypeKind::STRING) return text.read(schema, cursor) && add_text(text);
    u128 bits;
    if (!cursor.move_to(read_json_scalar(schema, type, cursor, bits))) return false;
    if (!grow(type.width)) return false;
    store_low_bytes(bytes + size - type.width, bits, type.width);
    return true;
  }

  // Moves to the next value of the container, and gives its node. That is zero for a member that
  // the schema lacks, and -1 for a refusal.
  DEVICE i32 start_part(Container& container) {
    const TypeNode& type = *container.type;
    container.part_start = size;
    if (type.kind == TypeKind::ARRAY) return type.first_part;
    JsonString name;
    if (!cursor.read_name(name)) return -1;
    if (type.kind == TypeKind::MAP) {
      if (!add_text(JsonText::of(name)) || !end_part(container, true)) return -1;
      return schema.types[type.part(1)].first_part;
    }
    if (name.has_escapes) return -1;
    const i32 field = schema.find_field(type, name.text);
    return field < 0 ? 0 : start_field(container, field) ? type.part(field) : -1;
  }

  DEVICE bool write(i32 node) {
    Container outer[DEEPEST_TYPE], container{};
    for (int depth = 0;;) {
      const TypeNode& type = schema.types[node];
      const u8 token = cursor.next();
      bool is_first = false;
      if (node == 0) {
        if (!cursor.skip_value()) return false;
      } else if (token == 'n' && depth > 0) {
        if (!cursor.take_word("null") || !end_part(container, false)) return false;
      } else if (type.is_nested()) {
        outer[depth++] = container;
        if (!cursor.take_byte(opening_of(type)) || !open(type, container)) return false;
        is_first = true;
      } else if (!add_flat(type) || !end_part(container, true)) {
        return false;
      }
      for (; is_first ? cursor.closes(cursor.next()) : !cursor.take(','); is_first = false) {
        if (!cursor.take(cursor.closing(opening_of(*container.type))) || !close(container)) {
          return false;
        }
        if (--depth == 0) return true;
        container = outer[depth];
        if (!end_part(container, true)) return false;
      }
      if ((node = start_part(container)) < 0) return false;
    }
  }

  static DEVICE u8 opening_of(const TypeNode& type) {
    return type.kind == TypeKind::ARRAY ? '[' : '{';
  }
};

// For `Slab::write`. Sets `end` to where the JSON value ends.
DEVICE_NOINLINE i64 write_nested_json(const JsonSchema& schema, i32 node, JsonCursor cursor,
                                      const u8*& end, u8* to, i64 capacity) {
  NestedJsonWriter writer{{to, capacity}, schema, cursor};
  if (!writer.write(node)) return writer.size > writer.limit ? capacity + 1 : -1;
  end = writer.cursor.at;
  return writer.size;
}
