// Converts a JSON object or array to a nested value, laid out as core/nested_value.h describes.
//
// A value starts with an offset for each of its parts, so each container takes two passes. The
// first checks its syntax, and keeps in each offset's place where that part's JSON starts. The
// second converts the parts in the order of the schema, and puts in the real offsets.
#pragma once
#include "io/json/values.h"

struct NestedJsonWriter {
  static constexpr u32 ABSENT = ~u32(0);

  struct Container {
    i32 node, start, parts, next;
  };

  const JsonSchema& schema;
  Str text;
  u8* bytes;
  i64 capacity;
  i64 size = 0;

  DEVICE bool has_room(i64 more) { return (size += more) <= capacity; }

  DEVICE u32 position(const JsonCursor& cursor) const { return u32(cursor.at - text.data); }

  DEVICE bool add_part(u32 source) {
    if (!has_room(4)) return false;
    store_unaligned(bytes + size - 4, source);
    return true;
  }

  DEVICE bool index_fields(const TypeNode& type, JsonCursor& cursor) {
    u8* const sources = bytes + size;
    for (i32 field = 0; field < type.parts; field++) {
      if (!add_part(ABSENT)) return false;
    }
    return cursor.each_item('{', [&]() INLINED {
      JsonString name;
      if (!cursor.read_name(name) || name.has_escapes) return false;
      if (const i32 field = schema.find_field(type, name.text); field >= 0) {
        if (load_unaligned<u32>(sources + 4 * field) != ABSENT) return false;
        store_unaligned(sources + 4 * field, position(cursor));
      }
      return cursor.skip_value();
    });
  }

  // The first pass. It moves past the container.
  DEVICE bool index_parts(const TypeNode& type, JsonCursor& cursor) {
    if (type.kind == TypeKind::STRUCT) return index_fields(type, cursor);
    if (type.kind == TypeKind::MAP) {
      // Its keys and its values are two arrays, which are both read from the one object.
      const u32 object = position(cursor);
      return cursor.next() == '{' && add_part(object) && add_part(object) && cursor.skip_value();
    }
    const bool is_array = type.kind == TypeKind::ARRAY;
    return cursor.each_item(is_array ? '[' : '{', [&]() INLINED {
      const u32 item = position(cursor);
      JsonString name;
      if (!is_array && !cursor.read_name(name)) return false;
      return add_part(type.kind == TypeKind::MAP_KEYS ? item : position(cursor)) &&
             cursor.skip_value();
    });
  }

  DEVICE bool add_flat(const TypeNode& type, JsonCursor& cursor) {
    u8* const to = bytes + size;
    if (type.kind == TypeKind::STRING) {
      JsonText string;
      if (!string.read(schema, cursor)) return false;
      const i64 written = string.write(schema, to, capacity - size);
      return written >= 0 && has_room(written);
    }
    u128 bits = 0;
    if (!read_json_scalar(schema, type, cursor, bits) || !has_room(type.width)) return false;
    store_low_bytes(to, bits, type.width);
    return true;
  }

  // Converts the value at the start of `text`, and sets `end` to where that value ends.
  DEVICE bool write(i32 node, const u8*& end) {
    Container open[DEEPEST_TYPE];
    JsonCursor cursor{text.data, text.data + text.size};
    for (int depth = 0;;) {
      const TypeNode& type = schema.types[node];
      if (type.is_nested()) {
        const i64 start = size;
        if (!index_parts(type, cursor)) return false;
        if (depth == 0) end = cursor.at;
        open[depth++] = {node, i32(start), i32(size - start) / 4, 0};
      } else if (!add_flat(type, cursor)) {
        return false;
      }
      // Moves on to the next part that is not null.
      for (bool is_null = true; is_null;) {
        while (depth > 0 && open[depth - 1].next == open[depth - 1].parts) depth--;
        if (depth == 0) return true;
        Container& container = open[depth - 1];
        u8* const offset = bytes + container.start + 4 * container.next;
        const u32 source = load_unaligned<u32>(offset);
        is_null = source == ABSENT || text.data[source] == 'n';
        store_unaligned(offset, u32(size - container.start) | (is_null ? NULL_PART : 0));
        node = schema.types[container.node].part(container.next++);
        if (!is_null) cursor.at = text.data + source;
      }
    }
  }
};

// For `Slab::write`.
DEVICE_NOINLINE i64 write_nested_json(const JsonSchema& schema, i32 node, Str text, const u8*& end,
                                      u8* to, i64 capacity) {
  NestedJsonWriter writer{schema, text, to, capacity};
  return writer.write(node, end) || writer.size > capacity ? writer.size : -1;
}
