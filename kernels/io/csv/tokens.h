// Cuts a line of CSV into fields, wherever Spark's tokenizer, univocity, has only one way to do so.
#pragma once
#include "core/byte_group.h"

struct CsvDialect {
  i32 delimiter;
  i32 quote, escape;  // zero if nothing is quoted
  i32 comment;        // -1 for none
  i32 trims_leading, trims_trailing;
  i32 empty_is_null;  // whether the options make "" a null, as a field of no characters always is
  i32 is_utf8;        // otherwise the device reads only the lines that are ASCII
};

struct CsvField {
  Str text;
  bool is_quoted, has_escapes;
};

struct CsvTokenizer {
  const CsvDialect& dialect;
  const u8 *at, *end;

  // Stops at the delimiter after the field, or at the end of the line.
  DEVICE bool read(CsvField& field) {
    const u8* const start = at;
    if (dialect.trims_leading) {
      while (at < end && *at <= ' ' && *at != dialect.delimiter) at++;
    }
    field = {{}, at < end && *at == dialect.quote, false};
    if (field.is_quoted) return read_quoted(field);
    const u8* const first = at;
    at = find_marked(at, end,
                     [&](ByteGroup bytes) INLINED { return bytes.equal_to(dialect.delimiter); });
    const u8* last = at;
    if (dialect.trims_trailing) {
      while (last > first && last[-1] <= ' ') last--;
    }
    field.text = {first, last - first};
    // To univocity, a field of spaces is null, empty or an error, depending on where it stands.
    return last > first || at == start || (dialect.trims_leading && dialect.empty_is_null);
  }

  DEVICE bool read_quoted(CsvField& field) {
    const u8 quote = dialect.quote, escape = dialect.escape;
    const u8* const first = ++at;
    for (;;) {
      at = find_marked(at, end, [&](ByteGroup bytes) INLINED {
        return bytes.equal_to(quote) | bytes.equal_to(escape);
      });
      if (at == end) return false;
      const bool is_pair = *at == escape && at + 1 < end && (at[1] == quote || at[1] == escape);
      if (!is_pair && *at == quote) break;
      field.has_escapes |= is_pair;
      at += 1 + is_pair;
    }
    field.text = {first, at - first};
    const bool looks_escaped = at[-1] == escape;
    at++;
    return (at == end || *at == dialect.delimiter) && !(looks_escaped && may_run_on());
  }

  // When univocity skips a field, it takes any quote after an escape character for an escaped one,
  // the closing quote too. It then ends the field at the next quote, if a delimiter follows that.
  DEVICE bool may_run_on() const {
    for (const u8* next = at; next + 1 < end; next++) {
      if (*next == dialect.quote && next[-1] != dialect.escape) return next[1] == dialect.delimiter;
    }
    return false;
  }
};

// Gives the size of the result, which is smaller than the text.
DEVICE i64 unescape_csv(const CsvDialect& dialect, Str text, u8* to) {
  i64 size = 0;
  for (i64 at = 0; at < text.size; at++) {
    const u8 next = at + 1 < text.size ? text.data[at + 1] : 0;
    at += text.data[at] == dialect.escape && (next == dialect.quote || next == dialect.escape);
    to[size++] = text.data[at];
  }
  return size;
}
