// Parses lines of CSV into columns.
#pragma once
#include "io/csv/fields.h"

struct ColumnSink {
  const Records& records;
  i64 line;
  Slab& slab;

  DEVICE const TypeNode& type_of(i32 column) const { return records.type_of(column); }
  DEVICE void store(i32 column, Str text) { records.store(column, line, text); }
  DEVICE void store_bits(i32 column, u128 bits) { records.store_bits(column, line, bits); }

  DEVICE bool unescape(const CsvDialect& dialect, Str& text) {
    const Str escaped = text;
    return slab.write(text.size, text,
                      [&](u8* to, i64) INLINED { return unescape_csv(dialect, escaped, to); });
  }
};

KERNEL(parse_csv, CsvArgs) {
  parse_records(args.records, LineVerdict::REFUSED, [&](Str text, i64 line, Slab& slab) INLINED {
    ColumnSink sink{args.records, line, slab};
    return parse_csv_line(args, text, sink);
  });
}
