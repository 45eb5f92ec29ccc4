// The loop around a format's parser, in which a lane parses one line at a time.
//
// A parser accepts only what it is sure that Spark reads in the same way. It refuses any other
// line, malformed or merely rare, and Spark's own parser then answers for that line.
#pragma once
#include "columnar/type_table.h"
#include "io/lines/slab.h"
#include "io/lines/staging.h"

enum class LineVerdict : u8 { ROW, NO_ROW, REFUSED };

struct Records {
  Column<Str> lines;
  i64 count;
  TypeTable types;                  // a struct, with a field for each column
  const ColumnWriter<u8>* columns;  // a row for each line, all null at first
  Arena arena;
  LineVerdict* verdicts;
  i64* rows_by_block;
  i64* refused_by_block;
};

// The line that a lane is parsing, and the row that it makes.
struct Record {
  const Records& records;
  Slab& slab;
  i32 number;
  Str text;  // perhaps a copy, which lasts only until the lane's next line
  const u8* original;

  DEVICE const TypeNode& type_of(i32 column) const { return records.types[1 + column]; }
  DEVICE u8& valid(i32 column) const { return records.columns[column].valid[number]; }

  DEVICE void store(i32 column, Str value) const {
    const u64 offset = u64(value.data) - u64(text.data);
    if (BLOCK > 1 && offset <= u64(text.size)) value.data = original + offset;
    store_as(column, value);
  }

  DEVICE void store_bits(i32 column, u128 bits) const {
    const i32 width = type_of(column).width;
    if (width == 8) return store_as(column, u64(bits));
    if (width == 4) return store_as(column, u32(bits));
    if (width == 1) return store_as(column, u8(bits));
    if (width == 2) return store_as(column, u16(bits));
    store_as(column, bits);
  }

  template <class T>
  DEVICE void store_as(i32 column, T value) const {
    const ColumnWriter<u8> writer = records.columns[column];
    reinterpret_cast<T*>(writer.values)[number] = value;
    writer.valid[number] = true;
  }
};

// Spark's parsers behave differently across the end of their buffers, and have limits on size.
constexpr i64 LONGEST_LINE = 1000000;

// Calls `parse(record)` for each line that is not null. If the arena runs out, the host sees that,
// and parses the lines again with a larger one.
template <bool READS_TEXT = true, class Parse>
DEVICE void parse_records(const Records& records, LineVerdict of_null, Parse parse) {
  const Span span = block_span(records.count);
  Slab slab{records.arena};
  const i32 end = i32(span.end);
  i32 rows = 0, refused = 0;
  for (i32 first = i32(span.begin), lanes; first < end; first += lanes) {
    const i32 line = first + lane_id();
    Str text{};
    const bool is_present = line < end && records.lines.read(line, text);
    Record record{records, slab, line, text, text.data};
    lanes = smaller(end - first, BLOCK);
    if constexpr (READS_TEXT && BLOCK > 1) lanes = stage_lines(record.text, lanes);
    if (lane_id() >= lanes || slab.is_exhausted) continue;
    const LineVerdict verdict = !is_present                ? of_null
                                : text.size > LONGEST_LINE ? LineVerdict::REFUSED
                                                           : parse(record);
    records.verdicts[line] = verdict;
    rows += verdict == LineVerdict::ROW;
    refused += verdict == LineVerdict::REFUSED;
  }
  rows = block_sum(rows), refused = block_sum(refused);
  if (lane_id() > 0) return;
  records.rows_by_block[block_id()] = rows;
  records.refused_by_block[block_id()] = refused;
}

DEVICE LineVerdict row_if(bool is_parsed) {
  return is_parsed ? LineVerdict::ROW : LineVerdict::REFUSED;
}
