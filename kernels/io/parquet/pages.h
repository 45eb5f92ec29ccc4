// Decodes dictionaries, and the pages in the plain, dictionary and RLE encodings.
#pragma once
#include "io/parquet/page_decoder.h"
#include "io/parquet/plain.h"

DEVICE bool read_indices(PageDecoder& decoder) {
  const Page& page = decoder.page;
  Bytes& body = decoder.body;
  if (decoder.present == 0) return true;
  if (!body.left() || *body.at > 32) return false;
  const u32 width = *body.at++;
  const bool has_nulls = decoder.present < page.count;
  i32* const out = decoder.index();
  u32* const codes = has_nulls ? decoder.numbers : reinterpret_cast<u32*>(out);
  const u32 base = u32(page.first_entry);
  if (!expand_runs(body, width, decoder.present, page.dictionary_size, base, codes)) return false;
  FOR_EACH_IN_BLOCK (row, has_nulls ? page.count : 0) {
    out[row] = i32(codes[larger(out[row], 0)]) | out[row] >> 31;
  }
  return true;
}

DEVICE bool read_boolean_runs(PageDecoder& decoder) {
  if (decoder.present == 0) return true;
  Bytes runs;
  u32* const numbers = decoder.numbers;
  if (!decoder.body.prefixed(runs) || !expand_runs(runs, 1, decoder.present, 2, 0, numbers)) {
    return false;
  }
  u8* const out = decoder.values();
  FOR_EACH_IN_BLOCK (at, decoder.present) out[at] = u8(numbers[at]);
  return true;
}

KERNEL(decode_pages, DecodePages) {
  decode_each_page(args, false, [](PageDecoder& decoder) INLINED {
    switch (decoder.page.kind) {
      case PageKind::INDICES:
        return read_indices(decoder) ? Fault::NONE : Fault::BAD_INDEX;
      case PageKind::BOOLEAN_RUNS:
        return read_boolean_runs(decoder) ? Fault::NONE : Fault::BAD_VALUES;
      default:
        return read_plain(decoder.body, decoder.present, decoder.target, decoder.values());
    }
  });
}
