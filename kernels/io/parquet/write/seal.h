// Joins each page's compressed fragments, and puts a header with their checksum before them.
#pragma once
#include "io/parquet/write/block_crc32.h"
#include "io/parquet/write/snappy.h"

// A header's size depends on the checksum, so this much room is left before each page.
constexpr i64 HEADER_ROOM = 40;

// A `PageHeader` of the format's parquet.thrift, in the compact protocol. Returns its size.
DEVICE i64 put_header(u8* header, const PageState& page, u32 crc) {
  constexpr i32 DATA_PAGE = 0, DICTIONARY_PAGE = 2, PLAIN = 0, PLAIN_DICTIONARY = 2, RLE = 3;
  constexpr u8 NEXT_I32 = 0x15, STRUCT = 12, STOP = 0;
  u8* out = header;
  const auto field = [&](i32 number) {
    *out++ = NEXT_I32;
    out = put_varint(out, u32(number) << 1 ^ u32(number >> 31));
  };
  field(page.rows ? DATA_PAGE : DICTIONARY_PAGE);
  field(i32(page.body_size));
  field(i32(page.stored_size));
  field(i32(crc));
  *out++ = (page.rows ? 1 : 3) << 4 | STRUCT;  // field 5 or field 7
  field(i32(page.entries));
  field(page.code_bits ? PLAIN_DICTIONARY : PLAIN);
  if (page.rows) field(RLE), field(RLE);
  *out++ = STOP, *out++ = STOP;
  return out - header;
}

struct SealPagesArgs {
  PageState* pages;
  i64 count;
  const Fragment* fragments;
  const u8* compressed;
  u8* stored;
};

KERNEL(seal_pages, SealPagesArgs) {
  FOR_EACH_BY_BLOCK(number, args.count) {
    PageState& page = args.pages[number];
    u8* const stored = args.stored + page.stored_at;
    for (i64 nth = 0, at = 0; nth < page.fragments; nth++) {
      const Fragment fragment = args.fragments[page.first_fragment + nth];
      block_copy(stored + at, args.compressed + fragment.at, fragment.size);
      at += fragment.size;
    }
    barrier();
    const u32 crc = block_crc32(stored, page.stored_size);
    if (lane_id() != 0) continue;
    u8 header[HEADER_ROOM];
    const i64 size = page.header_size = put_header(header, page, crc);
    for (i64 at = 0; at < size; at++) stored[at - size] = header[at];
  }
}

struct PageMove {
  i64 slice, source, target, size;
};

struct StoredSlice {
  const u8* bytes;
};

struct JoinPagesArgs {
  const PageMove* moves;
  i64 count;
  const StoredSlice* slices;
  u8* joined;
};

// A slice holds pages of every column, and the file wants each column's pages together.
KERNEL(join_pages, JoinPagesArgs) {
  FOR_EACH_BY_BLOCK(number, args.count) {
    const PageMove move = args.moves[number];
    block_copy(args.joined + move.target, args.slices[move.slice].bytes + move.source, move.size);
  }
}
