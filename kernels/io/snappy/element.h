// One element of a Snappy stream: a tag byte, up to four more bytes, and a literal's own bytes.
#pragma once
#include "io/bytes.h"
#include "core/unaligned.h"

struct Element {
  bool is_literal;
  i64 header;    // the bytes of the tag and of the number after it
  i64 size;      // of what it gives
  i64 distance;  // back to what a copy repeats

  DEVICE i64 stored_size() const { return header + (is_literal ? size : 0); }
};

DEVICE Element element_at(const u8* bytes) {
  const u64 word = BLOCK == 1 ? load_unaligned<u64>(bytes) : load_bits(bytes, 0, 40);
  const u32 tag = u8(word), kind = tag & 3, size = (tag >> 2) + 1;
  // The bytes after the tag: up to 4 with a long literal's size, and 1, 2 or 4 with a distance.
  const u32 extra = kind == 0 ? larger(size, 60u) - 60 : kind + kind / 3;
  const i64 number = word >> 8 & ((u64(1) << 8 * extra) - 1);
  Element element{kind == 0, 1 + extra, size, number};
  if (kind == 0 && extra) element.size = number + 1;
  if (kind == 1) element.size = (tag >> 2 & 7) + 4, element.distance |= tag >> 5 << 8;
  return element;
}

// Whether the element lies within `in`, and its output and what it repeats within the page.
DEVICE bool is_sound(const Element& element, Bytes in, i64 written, i64 room) {
  const bool has_source =
      element.is_literal | (element.distance > 0 && element.distance <= written);
  return has_source & (element.stored_size() <= in.left()) & (element.size <= room);
}
