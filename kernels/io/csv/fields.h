// Converts the fields of a line of CSV, and gives them to a sink: columns, or a struct.
#pragma once
#include "io/csv/malformed.h"
#include "io/csv/tokens.h"
#include "io/lines/records.h"
#include "io/lines/scalars.h"

struct CsvArgs {
  Records records;
  CsvDialect dialect;
  TimeFormats formats;
  Str null_value, empty_value, nan, infinity, negative_infinity;
  const i32* column_of_field;  // -1 for a field that the query does not read
  i64 mapped_fields;           // the entries in that table
  i64 required_fields;         // -1 if a line may have any number
  i64 most_fields, most_bytes;
  i64 is_permissive;        // then a malformed line is a row, with nulls for its malformed fields
  i64 corrupt_column;       // which gets such a line, or -1
  i64 has_corrected_times;  // timeParserPolicy=CORRECTED
};

struct LineContents {
  bool is_blank, has_quote, is_rare;
};

// univocity takes a zero byte for no character, and drops a byte-order mark from its first line.
DEVICE LineContents contents_of(const CsvDialect& dialect, Str text) {
  u64 quotes = 0, not_ascii = 0, rare = 0;
  ROLLED for (i64 at = 0; at < text.size; at += ByteGroup::SIZE) {
    const i64 left = text.size - at;
    const ByteGroup bytes(text.data + at, left);
    quotes |= marks_within(bytes.equal_to(dialect.quote), left);
    if (marks_within(bytes.control_or_not_ascii(), left)) {
      not_ascii |= marks_within(bytes.not_ascii(), left);
      rare |= marks_within(bytes.equal_to(0) | bytes.equal_to('\n') | bytes.equal_to('\r'), left);
    }
  }
  if (not_ascii) rare |= !dialect.is_utf8 || !is_valid_utf8(text) || first_point(text) == 0xfeff;
  i64 blanks = 0;
  while (blanks < text.size && text.data[blanks] <= ' ') blanks++;
  return {blanks == text.size, quotes != 0, rare != 0};
}

DEVICE bool read_csv_boolean(Str text, u128& bits) {
  const NumberReader word(text);
  bits = text.size == 4 && word.is("true");
  return bits || (text.size == 5 && word.is("false"));
}

DEVICE bool read_special_float(const CsvArgs& args, Str text, i32 width, u128& bits) {
  const u64 special = equal(text, args.nan)                 ? 0x7ff8000000000000
                      : equal(text, args.negative_infinity) ? 0xfff0000000000000
                      : equal(text, args.infinity)          ? 0x7ff0000000000000
                                                            : 0;
  bits = floating_bits(bit_cast<f64>(special), width);
  return special;
}

DEVICE bool read_csv_scalar(const CsvArgs& args, const TypeNode& type, Str text, u128& bits) {
  if (type.kind == TypeKind::BOOLEAN) return read_csv_boolean(text, bits);
  return (type.kind == TypeKind::FLOATING && read_special_float(args, text, type.width, bits)) ||
         read_scalar(type, args.formats, text, bits);
}

// Returns false to refuse the line.
template <class Sink>
DEVICE bool store_field(const CsvArgs& args, CsvField field, i32 column, Sink& sink,
                        bool& is_malformed) {
  Str text = field.text;
  if (text.size == 0 && !field.is_quoted) return true;
  if (text.size == 0) text = args.empty_value;
  if (field.has_escapes && !sink.unescape(args.dialect, text)) return false;
  if (equal(text, args.null_value)) return true;

  const TypeNode& type = sink.type_of(column);
  if (type.kind == TypeKind::STRING) return sink.store(column, text), true;
  if (u128 bits = 0; read_csv_scalar(args, type, text, bits))
    return sink.store_bits(column, bits), true;
  is_malformed = true;
  const bool knows_times = args.has_corrected_times && !args.formats.pattern_of(type.kind).size;
  return is_surely_malformed(type.kind, text, knows_times);
}

template <class Sink>
DEVICE LineVerdict parse_csv_line(const CsvArgs& args, Str text, Sink& sink) {
  const LineContents contents = contents_of(args.dialect, text);
  if (contents.is_blank || text.data[0] == args.dialect.comment) return LineVerdict::NO_ROW;
  const bool is_pruned = args.required_fields < 0;
  if (is_pruned && args.mapped_fields == 0) return LineVerdict::ROW;
  if (contents.is_rare || text.size > args.most_bytes) return LineVerdict::REFUSED;

  // Spark tokenizes the whole line, which can fail only on quotes or on too many fields.
  const bool may_stop = is_pruned && !contents.has_quote && text.size < args.most_fields;
  CsvTokenizer tokenizer{args.dialect, text.data, text.data + text.size};
  i64 fields = 0;
  bool is_malformed = false;
  for (;; tokenizer.at++) {
    CsvField field;
    if (!tokenizer.read(field)) return LineVerdict::REFUSED;
    const i32 column = fields < args.mapped_fields ? args.column_of_field[fields] : -1;
    if (column >= 0 && !store_field(args, field, column, sink, is_malformed))
      return LineVerdict::REFUSED;
    fields++;
    if (tokenizer.at == tokenizer.end || (may_stop && fields == args.mapped_fields)) break;
  }
  if (fields > args.most_fields) return LineVerdict::REFUSED;
  if (!is_malformed && (is_pruned || fields == args.required_fields)) return LineVerdict::ROW;
  // Some releases of Scala strip a form feed from the end of a corrupt record.
  return row_if(args.is_permissive &&
                (args.corrupt_column < 0 ||
                 (tokenizer.end[-1] != '\f' && sink.store_corrupt(args.corrupt_column, text))));
}
