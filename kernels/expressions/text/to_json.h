// Writes a nested value as JSON, as Spark's JacksonGenerator does.
#pragma once
#include "core/byte_group.h"
#include "expressions/text/json_write.h"
#include "expressions/text/record_text.h"

// Java replaces invalid UTF-8 before Jackson sees it.
DEVICE_NOINLINE void put_quoted(TextWriter& out, Str text) {
  out.put('"');
  for (i64 at = 0; at < text.size;) {
    const u8* const rare =
        find_marked(text.data + at, text.data + text.size, [](ByteGroup bytes) INLINED {
          return bytes.equal_to('"') | bytes.equal_to('\\') | bytes.control_or_not_ascii();
        });
    out.append(between(text, at, rare - text.data));
    const i64 begin = at = rare - text.data;
    if (at == text.size) break;
    if (*rare < 0x80) {
      put_json_escape(out, text.data[at++]);
    } else if (skip_sequence(text, at, Repair::JAVA)) {
      out.append(between(text, begin, at));
    } else {
      put_point(out, REPLACEMENT_CHARACTER);
    }
  }
  out.put('"');
}

// An array, struct or map of which some parts are written.
struct OpenJson {
  RecordParts parts;
  Array<Str> keys;
  i32 node, next;
  bool is_empty;
};

// The names in the schema have their quotes, escapes and colons already.
template <bool SHORTEST, class Zone>
DEVICE_NOINLINE void put_json(TextWriter& out, const RecordSchema& schema, bool writes_null_fields,
                              Zone zone, const RecordParts& value) {
  OpenJson open[DEEPEST_TYPE];
  int depth = 0;
  const auto start = [&](i32 node, const RecordParts& parts) INLINED {
    const TypeNode& type = schema.types[node];
    out.put(type.kind == TypeKind::ARRAY ? '[' : '{');
    open[depth++] = type.kind == TypeKind::MAP
                        ? OpenJson{RecordParts::of(parts[1].value), Array<Str>(parts[0].value),
                                   type.part(1), 0, true}
                        : OpenJson{parts, parts.whole, node, 0, true};
  };
  for (start(0, value); depth > 0;) {
    OpenJson& container = open[depth - 1];
    const TypeNode& type = schema.types[container.node];
    if (container.next == container.parts.count) {
      out.put(type.kind == TypeKind::ARRAY ? ']' : '}');
      depth--;
      continue;
    }
    const i32 at = container.next++, node = type.part(at);
    const Maybe<Str> part = container.parts[at];
    const bool is_field = type.kind == TypeKind::STRUCT;
    if (is_field && !part.present && !writes_null_fields) continue;
    if (!container.is_empty) out.put(',');
    container.is_empty = false;
    if (is_field) {
      out.append(schema.types.name(node));
    } else if (type.kind != TypeKind::ARRAY) {
      put_quoted(out, container.keys[at].value);
      out.put(':');
    }
    if (!part.present) {
      out.append("null");
    } else if (schema.types[node].is_nested()) {
      start(node, RecordParts::of(part.value));
    } else {
      with_flat_text<SHORTEST>(schema, zone, schema.types[node], part.value,
                               [&](Str text, bool is_bare)
                                   INLINED { is_bare ? out.append(text) : put_quoted(out, text); });
    }
  }
}

// Returns false if the arena ran out.
template <bool SHORTEST, class Zone>
DEVICE bool to_json(Arena arena, Str& result, const RecordParts& value, i64 name_bytes,
                    const RecordSchema& schema, bool writes_null_fields, Zone zone) {
  return write_to_arena(arena, result, 2 * value.bytes() + name_bytes,
                        [&](TextWriter& out) INLINED {
                          put_json<SHORTEST>(out, schema, writes_null_fields, zone, value);
                        });
}
