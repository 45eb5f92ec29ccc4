// Counts and classifies the characters of a Python string, which is held as valid UTF-8.
//
// Beyond Latin-1, cases and classes differ between releases of Python, so such a row is refused.
#pragma once
#include "expressions/text/utf8.h"
#include "udf/value.h"

DEVICE bool is_ascii(Str text) {
  u64 bits = 0;
  for (i64 at = 0; at < text.size; at += 8) bits |= leading_bytes(text.data + at, text.size - at);
  return !(bits & 0x8080808080808080);
}

DEVICE_NOINLINE i64 py_length(Str text) {
  if (is_ascii(text)) return text.size;
  i64 count = 0;
  for (i64 at = 0; at < text.size; at++) count += !is_continuation(text.data[at]);
  return count;
}

// The characters from `begin` to `end`, of a text that has `length`.
DEVICE_NOINLINE Str py_substring(Str text, i64 length, i64 begin, i64 end) {
  if (length == text.size) return between(text, begin, end);
  i64 first = 0;
  for (i64 nth = 0; nth < begin; nth++) first += character_size(text.data[first]);
  i64 last = first;
  for (i64 nth = begin; nth < end; nth++) last += character_size(text.data[last]);
  return between(text, first, last);
}

DEVICE bool is_python_space(u32 point) {
  if (point < 0x80) return point - 9 < 5 || point - 0x1c < 5;
  return point == 0x85 || point == 0xa0 || point == 0x1680 || point - 0x2000 < 11 ||
         point - 0x2028 < 2 || point == 0x202f || point == 0x205f || point == 0x3000;
}

enum class Letter { NO, DIGIT, UPPER, LOWER };

// The two cases of a letter are 32 apart. Latin-1's odd letters and digits are refused.
DEVICE Letter letter_of(Python& py, u32 point) {
  if (point < 0x80) {
    if (point - '0' < 10) return Letter::DIGIT;
    return point - 'A' < 26 ? Letter::UPPER : point - 'a' < 26 ? Letter::LOWER : Letter::NO;
  }
  if (point < 0xaa || point == 0xd7 || point == 0xf7) return Letter::NO;
  py.require(point - 0xc0 < 0x3f && point != 0xdf);
  return point < 0xe0 ? Letter::UPPER : Letter::LOWER;
}

DEVICE bool are_strings(Python& py, Py a, Py b) {
  return py.require(a.is(PyKind::STR) && b.is(PyKind::STR));
}
