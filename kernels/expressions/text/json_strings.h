// The characters of a JSON string, whose escapes are still in it.
#pragma once
#include "core/byte_group.h"
#include "expressions/text/hex.h"
#include "expressions/text/utf8.h"

DEVICE bool is_surrogate(int unit) { return unit >> 11 == 0xd800 >> 11; }

// The UTF-16 unit of the escape after a backslash, or -1 if there is none. Moves past it.
DEVICE_NOINLINE int read_json_escape(const u8*& at, const u8* end) {
  const u8 letter = at < end ? *at++ : 0;
  for (const char* pair = "\"\"\\\\//n\nt\tr\rb\bf\f''"; *pair; pair += 2) {
    if (letter == pair[0]) return pair[1];
  }
  if (letter != 'u' || end - at < 4) return -1;
  int unit = 0;
  for (int count = 0; count < 4; count++) {
    const int digit = hex_digit(*at++);
    if (digit < 0) return -1;
    unit = unit << 4 | digit;
  }
  return unit;
}

// It has been checked to be valid UTF-8 with valid escapes.
struct JsonString {
  Str text;  // between the quotes
  bool has_escapes, has_surrogates;

  // A code point, or the UTF-16 unit of an escape.
  DEVICE int next(i64& at) const {
    if (text.data[at] != '\\') return next_point(text, at);
    const u8* escape = text.data + at + 1;
    const int unit = read_json_escape(escape, text.data + text.size);
    at = escape - text.data;
    return unit;
  }

  // Like `next`, but joins an escaped surrogate pair. When Jackson writes, the first unit may be
  // any surrogate, high or low, and a low one then gives a number beyond Unicode.
  DEVICE int next_whole(i64& at) const {
    const int point = next(at);
    if (!is_surrogate(point) || at == text.size) return point;
    i64 ahead = at;
    const int low = next(ahead);
    if (low >> 10 != 0xdc00 >> 10) return point;
    at = ahead;
    return 0x10000 + (point - 0xd800) * 1024 + (low - 0xdc00);
  }

  DEVICE bool is(Str wanted) const {
    if (!has_escapes) return equal(text, wanted);
    i64 at = 0, matched = 0;
    while (at < text.size && matched < wanted.size) {
      if (next_whole(at) != int(next_point(wanted, matched))) return false;
    }
    return at == text.size && matched == wanted.size;
  }

  // In UTF-16 units.
  DEVICE bool is_longer_than(i64 limit) const {
    if (text.size <= limit) return false;
    for (i64 at = 0; at < text.size;) limit -= 1 + (next(at) > 0xffff);
    return limit < 0;
  }

  // Returns false for a lone surrogate, or for a point beyond `highest`.
  DEVICE bool unescape(TextWriter& out, int highest) const {
    const u8* const end = text.data + text.size;
    for (i64 at = 0;;) {
      const u8* const escape = find_marked(
          text.data + at, end, [](ByteGroup bytes) INLINED { return bytes.equal_to('\\'); });
      out.append(between(text, at, escape - text.data));
      if (escape == end) return true;
      at = escape - text.data;
      const int point = next_whole(at);
      if (is_surrogate(point) || point > highest) return false;
      put_point(out, point);
    }
  }
};
