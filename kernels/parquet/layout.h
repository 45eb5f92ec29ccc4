// The tables that the Parquet kernels share with spark_gpu/engine/parquet/decoder.py.
#pragma once
#include "prelude.h"

// Why a chunk was not decoded. Its output is then never used.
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

// BY_HOST: a library has put each page's body in the heap before the pages are decoded.
enum class Codec : i64 { NONE, SNAPPY, BY_HOST };

// How to read a stored value. spark_gpu/engine/parquet/rules.py chooses it.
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

// One column of one row group, as it lies in the file.
struct Chunk {
  const u8* bytes;
  i64 size;
  i64 rows;
  Codec codec;
  Form form;
  i64 stored_width;  // zero for bits and for byte arrays
  i64 optional;
};

// What a chunk's page headers add up to, from which the host sizes the output.
struct Survey {
  Fault fault;
  i64 pages;
  i64 heap_bytes;
  i64 values;  // the dictionary's entries, and the rows of the pages that do not use it
  i64 has_dictionary;
  i64 largest_body;
  i64 most_rows;
};

struct Words128 {
  i64 low, high;
  DEVICE i128 value() const { return i128(u128(u64(high)) << 64 | u64(low)); }
};

// Where a chunk's output goes.
struct Target {
  i64 first_page;
  u8* heap;
  u8* values;  // of the whole column, which may span several chunks
  i64 first_value;
  i32* index;  // at the chunk's first row; null when row i is value i
  i64 width;
  Words128 factor, lowest, highest;
};

enum class PageKind : i64 { DICTIONARY, PLAIN, INDICES, BOOLEAN_RUNS };

// Offsets and positions count from the start of the page's chunk.
struct Page {
  i64 chunk;
  Codec codec;
  i64 body_offset, stored_size, body_size;
  i64 heap_offset;  // negative when the body is not needed after decoding
  i64 levels_size;  // v2 keeps its levels, uncompressed, just before the body; negative in v1
  PageKind kind;
  i64 count;
  i64 first_row, first_value;
  i64 dictionary_size;
};

struct Outcome {
  i64 fault;
  i64 has_nulls;
};
