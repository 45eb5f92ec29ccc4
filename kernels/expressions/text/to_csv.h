// Writes a struct as a line of CSV, as Spark's UnivocityGenerator does.
#pragma once
#include "core/byte_group.h"
#include "expressions/text/record_text.h"
#include "expressions/text/utf8.h"

// The single bytes are ASCII, and so is the line separator, which has one or two.
struct CsvStyle {
  Str delimiter, line_separator, null_value, empty_value;
  u8 quote, escape, escape_of_escape, comment;
  bool quotes_all, quotes_quotes, trims_leading, trims_trailing;
};

DEVICE bool is_csv_space(u8 byte) { return byte <= ' '; }

// Whether the text has a delimiter, a line break, or a quote that the options want quoted.
DEVICE bool needs_quotes(const CsvStyle& style, Str text) {
  const Str separator = style.line_separator;
  const u8 quote = style.quotes_quotes ? style.quote : '\n', first = separator.data[0],
           last = separator.data[separator.size - 1];
  for (i64 at = 0; at < text.size; at++) {
    const u8 byte = text.data[at];
    if (byte == '\n' || byte == '\r' || byte == quote || byte == first || byte == last) return true;
    if (byte == style.delimiter.data[0] && at + style.delimiter.size <= text.size &&
        equal(between(text, at, at + style.delimiter.size), style.delimiter)) {
      return true;
    }
  }
  return false;
}

// Univocity trims what it has written, escapes included, and not what it was given.
DEVICE void put_csv_quoted(TextWriter& out, const CsvStyle& style, Str text) {
  out.put(style.quote);
  i64 trimmed_size = out.size;
  const auto put = [&](u8 byte) INLINED {
    out.put(byte);
    if (!is_csv_space(byte)) trimmed_size = out.size;
  };
  for (i64 at = 0; at < text.size;) {
    const i64 begin = at;
    const u8 byte = text.data[at];
    if (!skip_sequence(text, at, Repair::JAVA)) {
      put(0xef), put(0xbf), put(0xbd);  // U+FFFD
    } else if (byte == '\n' && style.line_separator.size == 2) {
      put(style.line_separator.data[0]), put(style.line_separator.data[1]);
    } else {
      if (byte == style.quote) {
        put(style.escape);
      } else if (byte == style.escape && style.escape_of_escape) {
        put(style.escape_of_escape);
      }
      for (i64 each = begin; each < at; each++) put(text.data[each]);
    }
  }
  if (style.trims_trailing) out.size = trimmed_size;
  out.put(style.quote);
}

// Whether the text is ASCII in which no option finds anything to change, as most values are.
DEVICE bool is_plain_csv(const CsvStyle& style, Str text) {
  if (text.size == 0 || style.quotes_all) return false;
  const u8 *const end = text.data + text.size, first = text.data[0];
  if (first == ' ' || first == style.comment || end[-1] == ' ') return false;
  const Str separator = style.line_separator;
  return end == find_marked(text.data, end, [&](ByteGroup bytes) INLINED {
           return bytes.control_or_not_ascii() | bytes.equal_to(style.quote) |
                  bytes.equal_to(style.delimiter.data[0]) | bytes.equal_to(separator.data[0]) |
                  bytes.equal_to(separator.data[separator.size - 1]);
         });
}

DEVICE_NOINLINE void put_csv_field(TextWriter& out, const CsvStyle& style, Maybe<Str> value,
                                   bool is_first) {
  if (is_plain_csv(style, value.value)) return out.append(value.value);
  const auto without_leading = [&](Str text) INLINED {
    i64 begin = 0;
    while (style.trims_leading && begin < text.size && is_csv_space(text.data[begin])) begin++;
    return rest_of(text, begin);
  };
  const bool is_stand_in = without_leading(value.value).size == 0;
  const Str whole = !value.present ? style.null_value
                    : is_stand_in  ? style.empty_value
                                   : value.value;
  Str text = without_leading(whole);
  const bool starts_like_mark = text.size > 0 && (text.data[0] == style.quote ||
                                                  (is_first && whole.data[0] == style.comment));
  // A stand-in that has its own quotes, as the default `emptyValue` does, is written as it is.
  if (is_stand_in && whole.size >= 2 && whole.data[0] == style.quote &&
      whole.data[whole.size - 1] == style.quote && (style.quotes_all || starts_like_mark)) {
    return out.append(whole);
  }
  if (style.quotes_all || starts_like_mark || needs_quotes(style, text)) {
    return put_csv_quoted(out, style, text);
  }
  while (style.trims_trailing && text.size > 0 && is_csv_space(text.data[text.size - 1])) {
    text.size--;
  }
  repair_utf8(out, text, Repair::JAVA);
}

template <bool SHORTEST, class Zone>
DEVICE_NOINLINE void put_csv(TextWriter& out, const RecordSchema& schema, const CsvStyle& style,
                             Zone zone, const RecordParts& fields) {
  const TypeNode& record = schema.types[0];
  for (i32 at = 0; at < record.parts; at++) {
    if (at > 0) out.append(style.delimiter);
    const Maybe<Str> field = fields[at];
    if (!field.present) {
      put_csv_field(out, style, field, at == 0);
      continue;
    }
    with_flat_text<SHORTEST>(schema, zone, schema.types[record.part(at)], field.value,
                             [&](Str text, bool)
                                 INLINED { put_csv_field(out, style, {text, true}, at == 0); });
  }
}

// Returns false if the arena ran out.
template <bool SHORTEST, class Zone>
DEVICE bool to_csv(Arena arena, Str& result, const RecordParts& fields, const RecordSchema& schema,
                   const CsvStyle& style, Zone zone) {
  return write_to_arena(arena, result, 2 * fields.bytes(), [&](TextWriter& out) INLINED {
    put_csv<SHORTEST>(out, schema, style, zone, fields);
  });
}
