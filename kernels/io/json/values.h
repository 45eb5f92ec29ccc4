// Converts a JSON token to a number, a time or a string, as Spark's JacksonParser does.
#pragma once
#include "expressions/text/json_write.h"
#include "io/json/cursor.h"
#include "io/lines/scalars.h"

struct JsonSchema {
  TypeTable types;
  const i32* slots;  // a hash table of the nodes that are fields, with zero for none
  i64 slot_mask;
  TimeFormats formats;
  i32 keeps_source;     // whether any value that is read as a string stays as it was written
  i32 shortest_digits;  // otherwise, how this Java writes a double

  // The position of a struct's field, or -1. spark_gpu/io/json/schema.py has the same hash.
  DEVICE i32 find_field(const TypeNode& owner, Str name) const {
    u64 hash = owner.first_part;
    for (i64 at = 0; at < name.size; at += 8) {
      hash =
          (hash ^ hash >> 32 ^ leading_bytes(name.data + at, name.size - at)) * 0x9e3779b97f4a7c15;
    }
    for (u64 slot = hash >> 40; const i32 node = slots[slot & slot_mask]; slot++) {
      const i32 field = node - owner.first_part;
      if (u32(field) < u32(owner.parts) && equal(name, types.name(node))) return field;
    }
    return -1;
  }
};

// Gives the position after the token, or null.
DEVICE_NOINLINE const u8* read_json_scalar(const JsonSchema& schema, const TypeNode& type,
                                           JsonCursor cursor, u128& bits) {
  const u8 token = cursor.next();
  bool is_read;
  if (type.kind == TypeKind::BOOLEAN) {
    bits = token == 't';
    is_read = cursor.take_word(token == 't' ? "true" : "false");
  } else if (token == '"') {
    JsonString spelled;
    is_read = (is_time(type.kind) || type.kind == TypeKind::DECIMAL) &&
              cursor.read_string(spelled) && !spelled.has_escapes && spelled.text.size &&
              read_scalar(type, schema.formats, spelled.text, bits);
  } else {
    JsonNumber number;
    // Releases of Jackson disagree on whether the integer -0 has a sign.
    if (!cursor.read_number(number) || number.is_minus_zero()) return nullptr;
    const bool is_plain = number.is_exact() && !number.has_exponent;
    if (is_time(type.kind)) {
      is_read = number.to_integer(8, bits) && is_plain && type.kind == TypeKind::TIMESTAMP;
      bits = u64(bits) * MICROS_PER_SECOND;
    } else {
      is_read = convert_number(type, number.text, number, is_plain, bits);
    }
  }
  return is_read ? cursor.at : nullptr;
}

// Spark reads a value of any kind into a string column.
struct JsonText {
  enum Form { AS_IT_IS, ESCAPED, REWRITTEN };
  Str source;
  Form form;

  static DEVICE JsonText of(const JsonString& string) {
    return {string.text, string.has_escapes ? ESCAPED : AS_IT_IS};
  }

  DEVICE bool read(const JsonSchema& schema, JsonCursor& cursor) {
    const u8 token = cursor.next(), *const first = cursor.at;
    JsonString string;
    if (!(token == '"' ? cursor.read_string(string) : cursor.skip_value())) return false;
    *this = token == '"'
                ? of(string)
                : JsonText{{first, cursor.at - first}, schema.keeps_source ? AS_IT_IS : REWRITTEN};
    return true;
  }

  // Gives the size, which may be more than `capacity`, or -1 for half of a surrogate pair.
  DEVICE i64 write(const JsonSchema& schema, u8* to, i64 capacity) const {
    if (form != AS_IT_IS) return write_changed(source, form, schema.shortest_digits, to, capacity);
    if (source.size <= capacity) copy_bytes(to, source.data, source.size);
    return source.size;
  }

  static DEVICE_NOINLINE i64 write_changed(Str source, Form form, bool shortest, u8* to,
                                           i64 capacity) {
    TextWriter out;
    out.bytes = to, out.capacity = capacity;
    const bool is_written = form == ESCAPED ? JsonString{source, true, true}.unescape(out, 0x10ffff)
                            : shortest      ? put_json_value<true>(out, source, 0)
                                            : put_json_value<false>(out, source, 0);
    return is_written ? out.size : -1;
  }
};
