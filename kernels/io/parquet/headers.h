// Reads and checks a page's header.
#pragma once
#include "io/parquet/layout.h"
#include "io/parquet/thrift.h"

// The 32-bit and boolean fields of a PageHeader and of the struct for its type, by field id.
struct Header {
  static constexpr int FIELDS = 9;
  i32 page[FIELDS], detail[FIELDS];  // -1 when absent
};

enum PageField { PAGE_TYPE = 1, EXPANDED_SIZE = 2, STORED_SIZE = 3 };
enum DetailField {
  VALUE_COUNT = 1,
  V1_ENCODING = 2,  // a dictionary's too
  V1_LEVEL_ENCODING = 3,
  V1_REPETITION_ENCODING = 4,
  V2_ENCODING = 4,
  V2_LEVEL_BYTES = 5,
  V2_REPETITION_BYTES = 6,
  V2_IS_COMPRESSED = 7,
};
enum PageType { DATA_V1 = 0, DICTIONARY_PAGE = 2, DATA_V2 = 3 };
enum Encoding {
  PLAIN = 0,
  PLAIN_DICTIONARY = 2,
  RLE = 3,
  DELTA_BINARY_PACKED = 5,
  DELTA_LENGTH_BYTE_ARRAY = 6,
  DELTA_BYTE_ARRAY = 7,
  RLE_DICTIONARY = 8,
  BYTE_STREAM_SPLIT = 9,
};

// A page header holds no lists, so they are refused.
DEVICE bool read_header(Bytes& bytes, Header& header) {
  constexpr int MAX_DEPTH = 3;  // the page, its detail, its statistics
  for (int id = 0; id < Header::FIELDS; id++) header.page[id] = header.detail[id] = -1;
  u64 ids[MAX_DEPTH] = {};
  for (int depth = 0; depth >= 0;) {
    int type;
    i64 value;
    if (!read_field(bytes, type, ids[depth])) return false;
    if (type == 0) {
      depth--;
    } else if (type == THRIFT_STRUCT) {
      if (++depth == MAX_DEPTH) return false;
      ids[depth] = 0;
    } else if (!read_scalar(bytes, type, value)) {
      return false;
    } else if ((type <= THRIFT_FALSE || type == THRIFT_I32) && depth < 2 &&
               ids[depth] < Header::FIELDS) {
      (depth ? header.detail : header.page)[ids[depth]] = i32(value);
    }
  }
  return true;
}

DEVICE i32 encoding_of(const Header& header) {
  return header.detail[header.page[PAGE_TYPE] == DATA_V2 ? V2_ENCODING : V1_ENCODING];
}

DEVICE PageKind kind_of_data(i32 encoding) {
  switch (encoding) {
    case PLAIN_DICTIONARY:
    case RLE_DICTIONARY:
      return PageKind::INDICES;
    case RLE:
      return PageKind::BOOLEAN_RUNS;
    case DELTA_BINARY_PACKED:
      return PageKind::DELTA_INTEGERS;
    case DELTA_LENGTH_BYTE_ARRAY:
      return PageKind::DELTA_LENGTHS;
    case DELTA_BYTE_ARRAY:
      return PageKind::DELTA_PREFIXES;
    case BYTE_STREAM_SPLIT:
      return PageKind::SPLIT_STREAMS;
    default:
      return PageKind::PLAIN;
  }
}

DEVICE bool classify(const Header& header, const Format& format, bool has_dictionary, Page& page) {
  const i32 type = header.page[PAGE_TYPE];
  const i32 encoding = encoding_of(header);
  if (type == DICTIONARY_PAGE) {
    page.kind = PageKind::DICTIONARY;
    return (encoding == PLAIN || encoding == PLAIN_DICTIONARY) && format.form != Form::BITS;
  }
  if (type != DATA_V1 && type != DATA_V2) return false;
  if (type == DATA_V1) {
    if (format.definition_level && header.detail[V1_LEVEL_ENCODING] != RLE) return false;
    if (format.repetition_level && header.detail[V1_REPETITION_ENCODING] != RLE) return false;
  }
  page.kind = kind_of_data(encoding);
  if (page.kind == PageKind::INDICES) return has_dictionary;
  if (page.kind >= PageKind::DELTA_INTEGERS) return format.delta_encodings >> encoding & 1;
  return encoding == PLAIN || (encoding == RLE && format.form == Form::BITS);
}

// Finds the page's body, and refuses sizes that its stored bytes could not give.
DEVICE bool locate(const Header& header, Codec codec, const u8* base, Bytes& bytes, Page& page) {
  constexpr i64 MAX_BODY = 1 << 30;
  constexpr i64 MAX_SNAPPY_RATIO = 22;  // 64 bytes from 3
  const bool is_v2 = header.page[PAGE_TYPE] == DATA_V2;
  const i64 levels = is_v2 ? header.detail[V2_LEVEL_BYTES] : 0;
  const i64 repetitions = is_v2 ? header.detail[V2_REPETITION_BYTES] : 0;
  page.levels_size = is_v2 ? repetitions + levels : -1;
  page.repetitions_size = repetitions;
  page.body_offset = bytes.at - base + repetitions + levels;
  page.stored_size = header.page[STORED_SIZE] - repetitions - levels;
  page.body_size = header.page[EXPANDED_SIZE] - repetitions - levels;
  page.count = header.detail[VALUE_COUNT];
  if ((levels | repetitions | page.stored_size | page.body_size | page.count) < 0) return false;
  if (page.body_size > MAX_BODY || !bytes.skip(header.page[STORED_SIZE])) return false;
  const bool is_raw = is_v2 && (header.detail[V2_IS_COMPRESSED] == 0 || page.stored_size == 0);
  page.codec = is_raw ? Codec::NONE : codec;
  if (page.codec > Codec::SNAPPY && page.body_size == 0) {  // nothing for the host to expand
    page.codec = Codec::NONE;
    page.stored_size = 0;
  }
  if (page.codec == Codec::NONE) return page.body_size == page.stored_size;
  return page.codec != Codec::SNAPPY || page.body_size <= MAX_SNAPPY_RATIO * page.stored_size;
}
