// Lists the pages of a batch: survey_columns sizes the output, and list_pages fills the table.
//
// Each header tells where the next one is, so this runs on the device for metadata.
#pragma once
#include "io/parquet/headers.h"
#include "io/parquet/zstd_frames.h"

// What a column's page headers add up to.
struct Survey {
  Fault fault;
  i64 pages, rows;
  i64 values;  // the dictionaries' entries, and the rows of the pages that use none
  i64 needs_index;
  i64 zstd_bytes, other_bytes;  // of the heap, in which the zstd pages come first
  i64 frame_bytes;
  i64 other_host_pages;  // those that the host expands one by one
  i64 needs_stored;      // whether the device reads any of the stored bytes
  i64 largest_body;      // of those that go to scratch memory
  i64 most_rows;
  i64 delta_pages;
  i64 prefixed_bytes, prefixed_rows;  // of the DELTA_PREFIXES pages
};

// Gives a page its room in the heap or in scratch memory. Returns the bytes that it keeps there.
DEVICE i64 place_body(Page& page, Form form, i64 zstd_bytes, Survey& survey) {
  const bool by_host = page.codec > Codec::SNAPPY;
  survey.needs_stored |= !by_host || page.levels_size > 0;
  if (page.codec == Codec::ZSTD) {
    page.heap_offset = survey.zstd_bytes;
    page.frame_offset = survey.frame_bytes;
    survey.zstd_bytes += page.body_size + mark_size(page);
    survey.frame_bytes += page.stored_size + MARK_FRAME_HEADER + mark_size(page);
  } else if (by_host || (form == Form::VIEW && page.kind != PageKind::INDICES)) {
    page.heap_offset = zstd_bytes + survey.other_bytes;
    survey.other_bytes += (page.body_size + 7) & -8;  // so that no two blocks share a word
    survey.other_host_pages += by_host;
  } else {
    page.heap_offset = -1;
    if (page.codec == Codec::SNAPPY) {
      survey.largest_body = larger(survey.largest_body, page.body_size);
    }
    return 0;
  }
  return page.body_size;
}

struct StoredColumns {
  const u8* bytes;
  const Chunk* chunks;  // by row group, and then by column
  const Format* formats;
  i64 row_groups, columns;
  i64 are_exact;  // whether a chunk must end with its last row's page
};

// Adds a chunk's pages to `survey`, and to the column's `pages` unless that is null.
DEVICE Fault walk_pages(const StoredColumns& stored, i64 row_group, i64 column, i64 zstd_bytes,
                        Survey& survey, Page* pages) {
  const Chunk& chunk = stored.chunks[row_group * stored.columns + column];
  const Format& format = stored.formats[column];
  Bytes bytes{stored.bytes + chunk.start, stored.bytes + chunk.start + chunk.size};
  const i64 first_page = survey.pages, end_row = survey.rows + chunk.values;
  bool has_dictionary = false;
  i64 kept_bytes = 0;
  Page page{};
  page.column = column;
  page.first_entry = survey.values;
  // A chunk without rows is how dictionaries.py asks for the dictionary alone.
  while (survey.rows < end_row || survey.pages == first_page) {
    Header header;
    if (!read_header(bytes, header)) return Fault::BAD_HEADER;
    if (!classify(header, format, has_dictionary, page)) return Fault::BAD_ENCODING;
    if (!locate(header, chunk.codec, stored.bytes, bytes, page)) return Fault::BAD_SIZE;
    page.first_row = survey.rows;
    page.first_value = survey.values;
    if (page.kind == PageKind::DICTIONARY) {
      if (survey.pages > first_page) return Fault::BAD_HEADER;
      const i64 smallest_entry = format.stored_width ? format.stored_width : 4;
      if (page.count > page.body_size / smallest_entry) return Fault::BAD_SIZE;
      has_dictionary = true;
      page.dictionary_size = page.count;
    } else {
      if (page.count > end_row - survey.rows) return Fault::BAD_SIZE;
      survey.rows += page.count;
      survey.most_rows = larger(survey.most_rows, page.count);
    }
    if (page.kind != PageKind::INDICES) survey.values += page.count;
    survey.delta_pages += page.kind >= PageKind::DELTA_INTEGERS;
    if (page.kind == PageKind::DELTA_PREFIXES) {
      survey.prefixed_bytes += page.body_size;
      survey.prefixed_rows += page.count;
    }
    kept_bytes += place_body(page, format.form, zstd_bytes, survey);
    if (kept_bytes > chunk.expanded_size) return Fault::BAD_SIZE;
    if (pages) pages[survey.pages] = page;
    survey.pages++;
  }
  if (stored.are_exact && bytes.left()) return Fault::BAD_SIZE;
  // Writers disagree on what counts as a null in a nested column.
  const bool may_have_nulls = format.definition_level && (format.is_nested || chunk.nulls != 0);
  survey.needs_index |= has_dictionary || may_have_nulls;
  return Fault::NONE;
}

DEVICE_CPU_NOINLINE Survey walk_column(const StoredColumns& stored, i64 column, i64 zstd_bytes,
                                       Page* pages) {
  Survey survey{};
  for (i64 group = 0; group < stored.row_groups && survey.fault == Fault::NONE; group++) {
    survey.fault = walk_pages(stored, group, column, zstd_bytes, survey, pages);
  }
  return survey;
}

struct SurveyColumns {
  StoredColumns stored;
  Survey* surveys;
};

KERNEL(survey_columns, SurveyColumns) {
  FOR_EACH (column, args.stored.columns) {
    args.surveys[column] = walk_column(args.stored, column, 0, nullptr);
  }
}

struct ListPages {
  StoredColumns stored;
  const Survey* surveys;
  Page* pages;  // by column
};

KERNEL(list_pages, ListPages) {
  i64 first_page = 0, summed = 0;
  FOR_EACH (column, args.stored.columns) {
    for (; summed < column; summed++) first_page += args.surveys[summed].pages;
    walk_column(args.stored, column, args.surveys[column].zstd_bytes, args.pages + first_page);
  }
}

struct JoinZstdPages {
  const u8* stored;
  const Page* pages;  // of one column
  i64 count;
  u8* stream;
  i64 stream_offset;  // the `frame_offset` at which it starts
};

KERNEL(join_zstd_pages, JoinZstdPages) {
  for (i64 number = block_id(); number < args.count; number += block_count()) {
    const Page& page = args.pages[number];
    if (page.codec != Codec::ZSTD) continue;
    write_frames(page, args.stored, args.stream + (page.frame_offset - args.stream_offset));
  }
}
