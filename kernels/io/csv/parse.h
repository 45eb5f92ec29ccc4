// Parses lines of CSV into columns.
#pragma once
#include "io/csv/fields.h"

struct ColumnSink : Record {
  DEVICE bool store_corrupt(i32 column, Str line) const { return store(column, line), true; }

  DEVICE bool unescape(const CsvDialect& dialect, Str& field) const {
    const Str escaped = field;
    return slab.write(escaped.size, field, [&](u8* to, i64 capacity) INLINED {
      return capacity < escaped.size ? escaped.size : unescape_csv(dialect, escaped, to);
    });
  }
};

KERNEL(parse_csv, CsvArgs) {
  parse_records(args.records, LineVerdict::REFUSED, [&](const Record& record) INLINED {
    ColumnSink sink{record};
    return parse_csv_line(args, record.text, sink);
  });
}
