// Tells a field that Spark is sure to reject, such as N/A for a number, from one that is only rare.
// Spark's parser rejects a field by throwing an exception, which costs it as much as a hundred
// rows.
#pragma once
#include "columnar/type_table.h"
#include "io/lines/scalars.h"

// No number, time or name of a time zone has such a character.
DEVICE bool is_foreign_to_values(u8 byte) {
  for (const char* mark = "!\"#$%&'()*;<=>?@[\\]^`{|}"; *mark; mark++) {
    if (byte == *mark) return true;
  }
  return false;
}

// For a text that the device could not read. `knows_times` is false where a pattern, or Spark's
// check against its old parser, decides about a date or a timestamp.
DEVICE_NOINLINE bool is_surely_malformed(TypeKind kind, Str text, bool knows_times) {
  bool has_digit = false, has_foreign = false;
  u8 last_visible = 0;
  for (i64 at = 0; at < text.size; at++) {
    const u8 byte = text.data[at];
    if (byte >= 0x80) return false;  // Java knows the digits of other scripts
    has_digit |= u32(byte - '0') < 10;
    if (byte > ' ') last_visible = byte;
    has_foreign |= is_foreign_to_values(byte);
  }
  if (is_time(kind) && !knows_times) return false;
  switch (kind) {
    case TypeKind::BOOLEAN:
      return true;
    case TypeKind::INTEGER:
      return text.size <= 19;  // a longer one may be mostly zeros
    case TypeKind::FLOATING:
      // Java reads NaN and Infinity, so a text that ends in their last letters is left to Spark.
      return has_foreign || !(has_digit || last_visible == 'N' || last_visible == 'y');
    case TypeKind::DATE:
      return !has_digit;  // anything may follow a date
    default:
      return has_foreign || !has_digit;
  }
}
