// The methods of Python's `str`, and those of a list that have the same names.
#pragma once
#include "udf/containers.h"

DEVICE Py py_string(Python& py, Py value) { return value.is(PyKind::STR) ? value : py.refuse(); }

enum class Casing { UPPER, LOWER, TITLE, CAPITALIZE };

DEVICE_NOINLINE Py py_recase(Python& py, Py value, Casing casing) {
  if (!value.is(PyKind::STR)) return py.refuse();
  const Str text = value.text();
  u8* const bytes = py.allocate<u8>(text.size);
  if (!bytes) return py.refuse();
  copy_bytes(bytes, text.data, text.size);
  bool follows_letter = false;
  for (i64 at = 0; at < text.size;) {
    const bool is_upper = casing == Casing::UPPER || (casing == Casing::TITLE && !follows_letter) ||
                          (casing == Casing::CAPITALIZE && at == 0);
    const Letter letter = letter_of(py, next_point(text, at));
    if (letter == (is_upper ? Letter::LOWER : Letter::UPPER)) bytes[at - 1] ^= 32;
    follows_letter = letter >= Letter::UPPER;
  }
  return py_str({bytes, text.size});
}

DEVICE Py py_upper(Python& py, Py text) { return py_recase(py, text, Casing::UPPER); }
DEVICE Py py_lower(Python& py, Py text) { return py_recase(py, text, Casing::LOWER); }
DEVICE Py py_title(Python& py, Py text) { return py_recase(py, text, Casing::TITLE); }
DEVICE Py py_capitalize(Python& py, Py text) { return py_recase(py, text, Casing::CAPITALIZE); }

constexpr u32 OTHERS = 1 << int(Letter::NO), DIGITS = 1 << int(Letter::DIGIT);
constexpr u32 UPPERS = 1 << int(Letter::UPPER), LOWERS = 1 << int(Letter::LOWER);

// Whether the text has some of the `needed` characters, and otherwise only `allowed` ones.
DEVICE_NOINLINE Py py_is_made_of(Python& py, Py value, u32 needed, u32 allowed = 0) {
  if (!value.is(PyKind::STR)) return py.refuse();
  u32 found = 0;
  for (i64 at = 0; at < value.size;) found |= 1 << int(letter_of(py, next_point(value.text(), at)));
  return py_bool(found & needed && !(found & ~(needed | allowed)));
}

DEVICE Py py_isdigit(Python& py, Py text) { return py_is_made_of(py, text, DIGITS); }
DEVICE Py py_isalpha(Python& py, Py text) { return py_is_made_of(py, text, UPPERS | LOWERS); }
DEVICE Py py_isalnum(Python& py, Py text) {
  return py_is_made_of(py, text, UPPERS | LOWERS | DIGITS);
}
DEVICE Py py_isupper(Python& py, Py text) {
  return py_is_made_of(py, text, UPPERS, DIGITS | OTHERS);
}
DEVICE Py py_islower(Python& py, Py text) {
  return py_is_made_of(py, text, LOWERS, DIGITS | OTHERS);
}
DEVICE Py py_isascii(Python& py, Py text) {
  return text.is(PyKind::STR) ? py_bool(is_ascii(text.text())) : py.refuse();
}

DEVICE_NOINLINE Py py_strip_ends(Python& py, Py value, Py characters, bool left, bool right) {
  if (!are_strings(py, value, characters.is_missing() ? value : characters)) return py.refuse();
  const Str text = value.text();
  const auto is_stripped = [&](u32 point, i64 begin, i64 end) {
    return characters.is_missing() ? is_python_space(point)
                                   : contains_bytes(characters.text(), between(text, begin, end));
  };
  i64 begin = 0, end = text.size;
  for (i64 next = 0; left && begin < end; begin = next) {
    const u32 point = next_point(text, next);
    if (!is_stripped(point, begin, next)) break;
  }
  for (i64 last = end; right && begin < end; end = last) {
    const u32 point = previous_point(text, last);
    if (!is_stripped(point, last, end)) break;
  }
  return py_str(between(text, begin, end));
}

DEVICE Py py_strip(Python& py, Py text, Py characters) {
  return py_strip_ends(py, text, characters, true, true);
}
DEVICE Py py_lstrip(Python& py, Py text, Py characters) {
  return py_strip_ends(py, text, characters, true, false);
}
DEVICE Py py_rstrip(Python& py, Py text, Py characters) {
  return py_strip_ends(py, text, characters, false, true);
}
DEVICE Py py_isspace(Python& py, Py text) {
  return py_bool(!py_strip(py, text, Py{}).size && text.size);
}

DEVICE_NOINLINE Py py_has_affix(Python& py, Py text, Py affixes, bool is_prefix) {
  const bool is_one = !affixes.is(PyKind::TUPLE);
  py.require(text.is(PyKind::STR));
  for (int at = 0; at < (is_one ? 1 : affixes.items().count); at++) {
    const Py affix = is_one ? affixes : affixes.items().values[at];
    if (!are_strings(py, text, affix)) break;
    if (is_prefix ? starts_with(text.text(), affix.text()) : ends_with(text.text(), affix.text()))
      return py_bool(true);
  }
  return py_bool(false);
}

DEVICE Py py_startswith(Python& py, Py text, Py affixes) {
  return py_has_affix(py, text, affixes, true);
}
DEVICE Py py_endswith(Python& py, Py text, Py affixes) {
  return py_has_affix(py, text, affixes, false);
}

DEVICE_NOINLINE Py py_remove_affix(Python& py, Py value, Py affix, bool is_prefix) {
  if (!are_strings(py, value, affix)) return py.refuse();
  Str text = value.text();
  (is_prefix ? strip_prefix(text, affix.text()) : strip_suffix(text, affix.text()));
  return py_str(text);
}

DEVICE Py py_removeprefix(Python& py, Py text, Py affix) {
  return py_remove_affix(py, text, affix, true);
}
DEVICE Py py_removesuffix(Python& py, Py text, Py affix) {
  return py_remove_affix(py, text, affix, false);
}

// In bytes, or -1.
DEVICE_NOINLINE i64 find_part(Str text, Str part, bool is_last) {
  if (!is_last) return find_bytes(text, part);
  i64 at = text.size - part.size;
  while (at >= 0 && !starts_with(rest_of(text, at), part)) at--;
  return larger(at, -1);
}

DEVICE_NOINLINE Py py_find_from(Python& py, Py text, Py part, Py start, bool is_last) {
  if (!are_strings(py, text, part) || !part.size) return py.refuse();
  const Str rest = py_slice(py, text, start, Py{}, Py{}).text();
  const i64 at = py.is_refused ? -1 : find_part(rest, part.text(), is_last);
  return py_int(at < 0 ? -1 : py_length(between(text.text(), 0, text.size - rest.size + at)));
}

DEVICE Py py_find(Python& py, Py text, Py part, Py start) {
  return py_find_from(py, text, part, start, false);
}
DEVICE Py py_rfind(Python& py, Py text, Py part, Py start) {
  return py_find_from(py, text, part, start, true);
}

DEVICE_NOINLINE Py py_index(Python& py, Py value, Py part) {
  const Py at =
      value.is_sequence() ? py_int(position_in(py, value, part)) : py_find(py, value, part, Py{});
  return at.integer() < 0 ? py.refuse() : at;
}

DEVICE_NOINLINE Py py_count(Python& py, Py value, Py part) {
  i64 count = 0;
  if (value.is_sequence()) {
    PY_FOR (item, value) count += order_of_items(py, item, part, true) == PyOrder::EQUAL;
  } else if (are_strings(py, value, part) && py.require(part.size)) {
    for (Str text = value.text(); strip_through(text, part.text());) count++;
  }
  return py_int(count);
}

// A negative limit is none.
DEVICE i64 limit_of(Python& py, Py most) {
  return most.is(PyKind::ABSENT) || !py.require(most.is_integer()) ? -1
                                                                   : larger(most.integer(), -1);
}

DEVICE_NOINLINE Py py_replace(Python& py, Py value, Py old, Py replacement, Py most) {
  if (!are_strings(py, value, old) || !are_strings(py, value, replacement) || !old.size)
    return py.refuse();
  PyText out{py};
  Str text = value.text();
  for (i64 left = limit_of(py, most), at; left != 0 && (at = find_bytes(text, old.text())) >= 0;
       left--) {
    out.append(between(text, 0, at));
    out.append(replacement.text());
    text = rest_of(text, at + old.size);
  }
  if (text.size == value.size) return value;
  out.append(text);
  return out.done();
}

DEVICE_NOINLINE Py py_split_at_spaces(Python& py, Py value, i64 left) {
  const Py words = py_new(py, PyKind::LIST, 8);
  for (; (value = py_lstrip(py, value, Py{})).size; left--) {
    i64 end = left == 0 ? value.size : 0;
    for (i64 next = end; end < value.size && !is_python_space(next_point(value.text(), next));)
      end = next;
    py_push(py, words, py_str(between(value.text(), 0, end)));
    value = py_str(rest_of(value.text(), end));
  }
  return words;
}

DEVICE_NOINLINE Py py_split_from(Python& py, Py value, Py separator, Py most, bool from_end) {
  i64 left = limit_of(py, most);
  if (separator.is_missing() && (!from_end || left < 0)) return py_split_at_spaces(py, value, left);
  if (!are_strings(py, value, separator) || !separator.size) return py.refuse();
  const Py parts = py_new(py, PyKind::LIST, 8);
  Str text = value.text();
  for (i64 at; left != 0 && (at = find_part(text, separator.text(), from_end)) >= 0; left--) {
    const Str before = between(text, 0, at), after = rest_of(text, at + separator.size);
    py_push(py, parts, py_str(from_end ? after : before));
    text = from_end ? before : after;
  }
  py_push(py, parts, py_str(text));
  return from_end ? py_slice(py, parts, Py{}, Py{}, py_int(-1)) : parts;
}

DEVICE Py py_split(Python& py, Py text, Py separator, Py most) {
  return py_split_from(py, text, separator, most, false);
}
DEVICE Py py_rsplit(Python& py, Py text, Py separator, Py most) {
  return py_split_from(py, text, separator, most, true);
}

DEVICE_NOINLINE Py py_partition_from(Python& py, Py value, Py separator, bool from_end) {
  if (!are_strings(py, value, separator) || !separator.size) return py.refuse();
  const Str text = value.text();
  const i64 found = find_part(text, separator.text(), from_end);
  const i64 begin = found >= 0 ? found : from_end ? 0 : text.size;
  const i64 end = found >= 0 ? found + separator.size : begin;
  return py_build(py, PyKind::TUPLE, py_str(between(text, 0, begin)),
                  py_str(between(text, begin, end)), py_str(rest_of(text, end)));
}

DEVICE Py py_partition(Python& py, Py text, Py separator) {
  return py_partition_from(py, text, separator, false);
}
DEVICE Py py_rpartition(Python& py, Py text, Py separator) {
  return py_partition_from(py, text, separator, true);
}

DEVICE_NOINLINE Py py_join(Python& py, Py separator, Py iterable) {
  if (!separator.is(PyKind::STR)) return py.refuse();
  PyText out{py};
  bool is_first = true;
  PY_FOR (part, iterable) {
    if (!part.is(PyKind::STR)) return py.refuse();
    if (!is_first) out.append(separator.text());
    out.append(part.text());
    is_first = false;
  }
  return out.done();
}

DEVICE Py py_ord(Python& py, Py text) {
  const bool is_one = text.is(PyKind::STR) && py_length(text.text()) == 1;
  return is_one ? py_int(first_point(text.text())) : py.refuse();
}

DEVICE_NOINLINE Py py_chr(Python& py, Py point) {
  if (!point.is_integer() || point.word >= 0xd800) return py.refuse();
  TextWriter character;
  put_point(character, u32(point.word));
  PyText out{py};
  out.append(Str{character.bytes, character.size});
  return out.done();
}
