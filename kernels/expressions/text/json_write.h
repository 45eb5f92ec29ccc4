// Re-serialises a validated JSON value, as Jackson does.
#pragma once
#include "expressions/text/format_floating.h"
#include "expressions/text/json_tokens.h"
#include "expressions/text/parse_floating.h"

// Returns false for a lone surrogate, which Jackson cannot write.
DEVICE bool put_json_text(TextWriter& out, JsonReader& reader) {
  return reader.string().unescape(out, 0x7fffffff);
}

DEVICE_NOINLINE void put_json_escape(TextWriter& out, int unit) {
  out.put('\\');
  for (const char* pair = "b\bf\fn\nr\rt\t\\\\\"\""; *pair; pair += 2) {
    if (unit == pair[1]) return out.put(pair[0]);
  }
  out.put('u');
  put_hex(out, unit, 4);
}

// Jackson escapes surrogates when it writes bytes. When it writes a Java string it does not, and a
// lone one then makes this false.
DEVICE bool put_json_string(TextWriter& out, const JsonString& string, bool as_java_string) {
  bool is_whole = true;
  out.put('"');
  for (i64 at = 0; at < string.text.size;) {
    int point = as_java_string ? string.next_whole(at) : string.next(at);
    if (point > 0xffff && !as_java_string) {
      put_json_escape(out, 0xd800 + (point - 0x10000) / 1024);
      point = 0xdc00 + point % 1024;
    }
    const bool is_escaped = point < ' ' || point == '"' || point == '\\' || is_surrogate(point);
    is_escaped ? put_json_escape(out, point) : put_point(out, point);
    is_whole &= !(is_surrogate(point) && as_java_string);
  }
  out.put('"');
  return is_whole;
}

template <bool SHORTEST>
DEVICE void put_json_number(TextWriter& out, JsonReader& reader) {
  JsonNumber number;
  reader.read_number(number);
  if (number.is_integer()) return out.append(rest_of(number.text, number.is_minus_zero()));
  f64 value = 0;
  parse_floating(number.text, value);
  const char* quote = value - value == 0 ? "" : "\"";
  out.append(quote);
  format_floating<SHORTEST>(out, value);
  out.append(quote);
}

// Writes the value that the reader is at, and moves past it.
template <bool SHORTEST>
DEVICE_NOINLINE bool copy_json_value(TextWriter& out, JsonReader& reader, bool as_java_string) {
  bool is_whole = true;
  int depth = 0;
  do {
    const u8 token = reader.next();
    const u8* const start = reader.at;
    if (reader.is_quote(token)) {
      is_whole &= put_json_string(out, reader.string(), as_java_string);
    } else if (token == '-' || u32(token - '0') < 10) {
      put_json_number<SHORTEST>(out, reader);
    } else {
      reader.at += token == 'f' ? 5 : token == 't' || token == 'n' ? 4 : 1;
      depth += int(reader.opens(token)) - int(reader.closes(token));
      out.append(Str{start, reader.at - start});
    }
  } while (depth > 0);
  return is_whole;
}

// Writes the value that starts at `begin`. A top-level string is written without quotes or escapes.
template <bool SHORTEST>
DEVICE_NOINLINE bool put_json_value(TextWriter& out, Str text, i64 begin) {
  JsonReader reader(text, begin);
  if (reader.is_quote(reader.next())) return put_json_text(out, reader);
  return copy_json_value<SHORTEST>(out, reader, false);
}
