// The tables that the Parquet kernels share with each other and with spark_gpu/io/parquet/.
#pragma once
#include "core/arena.h"

// Those of Parquet's codecs that the worker expands. The host expands those numbered above 1.
enum class Codec : i64 { NONE = 0, SNAPPY = 1, GZIP = 2, ZSTD = 6, LZ4_RAW = 7 };

// What is wrong with a row group or a chunk, as far as the footer shows.
enum class Flaw : i64 {
  NONE,
  MORE_VALUES_THAN_ROWS,  // which is no flaw in a nested column
  MALFORMED,
  ELSEWHERE,
  HADOOP_CODEC,
};

// One column of one row group.
struct Chunk {
  Flaw flaw;
  i64 start;  // in the file, and once the chunk has been read, in the batch's stored bytes
  i64 size, expanded_size;
  i64 values;
  i64 nulls;  // negative if unknown
  Codec codec;
  i64 encodings;        // a bit for each
  i64 statistics;       // their token in the footer, or zero
  i64 bloom_filter;     // where it starts in the file, or zero
  i64 dictionary_size;  // of the first page, if it is a dictionary that all the others use
  i64 token;            // of its ColumnChunk in the footer
};

// Why a column was not decoded. Its output is then never used.
enum class Fault : i64 {
  NONE,
  BAD_HEADER,
  BAD_SIZE,
  BAD_ENCODING,
  BAD_SNAPPY,
  BAD_LEVELS,
  BAD_VALUES,
  BAD_INDEX,
  OUT_OF_RANGE,
};

// How to read a stored value. spark_gpu/io/parquet/conversions.py chooses it.
enum class Form : i64 {
  BITS,
  COPY,
  SIGNED,
  UNSIGNED,
  BIG_ENDIAN_BYTES,
  JULIAN,
  VIEW,
  FLOAT_TO_DOUBLE,
  INT_TO_DOUBLE,
};

// How a column is stored.
struct Format {
  Form form;
  i64 stored_width;      // zero for bits and for byte arrays
  i64 definition_level;  // of a value that is not null; zero if the pages hold no such levels
  i64 repetition_level;  // the number of lists around the column
  i64 is_nested;
  i64 delta_encodings;  // a bit for each of those of delta_pages.h that the type may have
};

struct Words128 {
  i64 low, high;
  DEVICE i128 value() const { return i128(u128(u64(high)) << 64 | u64(low)); }
};

// Where a column's output goes.
struct Target {
  Format format;
  u8* heap;
  u8* values;
  i32* index;  // null when row i is value i
  i64 width;
  Words128 factor, lowest, highest;
  u8 *definitions, *repetitions;  // a nested column's levels, if it has any
  Arena arena;                    // for values that are stored as a prefix and a suffix
};

// Those from DELTA_INTEGERS on are decoded by delta_pages.h.
enum class PageKind : i64 {
  DICTIONARY,
  PLAIN,
  INDICES,
  BOOLEAN_RUNS,
  DELTA_INTEGERS,
  DELTA_LENGTHS,
  DELTA_PREFIXES,
  SPLIT_STREAMS,
};

// Rows, values and the heap are counted over all the chunks of the page's column. In a nested
// column, a "row" is one pair of levels.
struct Page {
  i64 column;
  Codec codec;
  i64 body_offset;  // in the batch's stored bytes
  i64 stored_size, body_size;
  i64 heap_offset;       // negative when the body is not needed after decoding
  i64 frame_offset;      // for zstd: see zstd_frames.h
  i64 levels_size;       // v2 keeps its levels, uncompressed, just before the body; negative in v1
  i64 repetitions_size;  // the first part of those
  PageKind kind;
  i64 count;
  i64 first_row, first_value;
  i64 first_entry, dictionary_size;  // of its chunk's dictionary, among the values
};

struct Outcome {
  i64 fault;
  i64 has_nulls;
  i64 arena_bytes;
};
