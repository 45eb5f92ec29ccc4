// Finds where pages lie from windows of a chunk, for spark_gpu/engine/parquet/ranges.py.
// It checks only what that needs: each page is checked in full when it is decoded.
#pragma once
#include "parquet/headers.h"

// Starts at a page's header, and ends anywhere.
struct Window {
  const u8* bytes;
  i64 size;
};

struct PageOutline {
  PageKind kind;
  i64 size;  // with its header; stays zero after the last page whose header is in the window
  i64 body_size, count;
};

DEVICE bool outline_page(Bytes& bytes, PageOutline& page) {
  const u8* const start = bytes.at;
  Header header;
  if (!read_header(bytes, header)) return false;
  const i64 stored = header.page[STORED_SIZE], expanded = header.page[EXPANDED_SIZE];
  if ((stored | expanded | header.detail[VALUE_COUNT]) < 0) return false;
  const PageKind kind = header.page[PAGE_TYPE] == DICTIONARY_PAGE ? PageKind::DICTIONARY
                        : names_a_dictionary(encoding_of(header)) ? PageKind::INDICES
                                                                  : PageKind::PLAIN;
  page = {kind, bytes.at - start + stored, expanded, header.detail[VALUE_COUNT]};
  return bytes.skip(stored);
}

struct OutlinePages {
  const Window* windows;
  i64 count;
  i64 room;  // in `pages`, for each window
  PageOutline* pages;
};

KERNEL(outline_pages, OutlinePages) {
  FOR_EACH (number, args.count) {
    const Window window = args.windows[number];
    Bytes bytes{window.bytes, window.bytes + window.size};
    PageOutline* const pages = args.pages + number * args.room;
    for (i64 page = 0; page < args.room && outline_page(bytes, pages[page]);) page++;
  }
}
