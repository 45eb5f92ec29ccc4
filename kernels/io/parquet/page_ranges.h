// Locates the pages in windows of a chunk, for spark_gpu/io/parquet/page_ranges.py. It validates
// only what that needs, since each page is validated in full when it is decoded.
#pragma once
#include "io/parquet/headers.h"

// A slice of a chunk that starts at a page header, and may end anywhere.
struct Window {
  const u8* bytes;
  i64 size;
};

struct PageSummary {
  PageKind kind;
  i64 size;  // with its header; stays zero after the last page whose header is in the window
  i64 body_size, count;
};

DEVICE bool summarise_page(Bytes& bytes, PageSummary& page) {
  const u8* const start = bytes.at;
  Header header;
  if (!read_header(bytes, header)) return false;
  const i64 stored = header.page[STORED_SIZE], expanded = header.page[EXPANDED_SIZE];
  if ((stored | expanded | header.detail[VALUE_COUNT]) < 0) return false;
  const bool is_dictionary = header.page[PAGE_TYPE] == DICTIONARY_PAGE;
  const PageKind kind = is_dictionary ? PageKind::DICTIONARY : kind_of_data(encoding_of(header));
  page = {kind, bytes.at - start + stored, expanded, header.detail[VALUE_COUNT]};
  return bytes.skip(stored);
}

struct LocatePages {
  const Window* windows;
  i64 count;
  i64 room;  // in `pages`, for each window
  PageSummary* pages;
};

KERNEL(locate_pages, LocatePages) {
  FOR_EACH (number, args.count) {
    const Window window = args.windows[number];
    Bytes bytes{window.bytes, window.bytes + window.size};
    PageSummary* const pages = args.pages + number * args.room;
    for (i64 page = 0; page < args.room && summarise_page(bytes, pages[page]);) page++;
  }
}
