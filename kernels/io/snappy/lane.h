// Snappy for a block of one lane, which expands one element after another.
#pragma once
#include "io/snappy/element.h"

// Expands the next element, whatever it is.
DEVICE bool expand_element(Bytes& in, const u8* start, u8*& out, const u8* end) {
  const Element element = element_at(in.at);
  if (!is_sound(element, in, out - start, end - out)) return false;
  if (element.is_literal) {
    copy_bytes(out, in.at + element.header, element.size);
  } else {
    // By bytes, since a copy that is longer than its distance repeats itself.
    for (i64 at = 0; at < element.size; at++) out[at] = out[at - element.distance];
  }
  in.at += element.stored_size();
  out += element.size;
  return true;
}

template <int SIZE>
DEVICE void move_fixed(u8* to, const u8* from) {
  struct Piece {
    u8 bytes[SIZE];
  };
  store_unaligned(to, load_unaligned<Piece>(from));
}

// What a tag byte says. A copy's distance is `distance` plus the bytes that `mask` keeps of the
// next two. A short literal gets a distance that passes every check, and other tags one that fails.
struct ShortElements {
  struct Tag {
    u32 size;
    u16 distance, mask;
  } tags[256] = {};

  DEVICE constexpr ShortElements() {
    for (int tag = 0; tag < 256; tag++) {
      const u32 size = (tag >> 2) + 1;
      tags[tag] = {size, 0, 0};
      if (tag % 4 == 0 && size <= 60) tags[tag] = {size, 64, 0};
      if (tag % 4 == 1) tags[tag] = {u32(tag >> 2 & 7) + 4, u16(tag >> 5 << 8), 0xff};
      if (tag % 4 == 2) tags[tag] = {size, 0, 0xffff};
    }
  }
};
DEVICE_TABLE ShortElements SHORT_ELEMENTS;

// The fast path, which may write past an element because it also writes the
// next. It stops at an unusual element or near the end of either buffer. Literals and copies
// alternate unpredictably, so it selects between them with masks instead of branches.
DEVICE void expand_short_elements(Bytes& in, const u8* start, u8*& written, const u8* end) {
  constexpr i64 REACH = 80;
  const u8* at = in.at;
  u8* out = written;
  if (in.left() < REACH || end - out < REACH) return;
  const u8* const last_in = in.end - REACH;
  const u8* const last_out = end - REACH;
  u64 tag = *at++;
  do {
    const ShortElements::Tag& element = SHORT_ELEMENTS.tags[tag];
    const u64 size = element.size, is_literal = i64((tag & 3) - 1) >> 63;
    const u64 distance = (load_unaligned<u16>(at) & element.mask) + element.distance;
    const u64 earlier = u64(out) - distance;
    if (distance < size || i64(earlier - u64(start)) < 0) break;
    const u8* source =
        reinterpret_cast<const u8*>((u64(at) & is_literal) | (earlier & ~is_literal));
    // Finding the next tag is the critical path, so both places where it may be are read at once.
    const u64 literal_bytes = (tag >> 2) + 1, copy_bytes = tag & 3;
    tag = (at[literal_bytes] & is_literal) + (at[copy_bytes] & ~is_literal);
    at += (literal_bytes & is_literal) + copy_bytes + 1;
    move_fixed<16>(out, source);
    if (size > 16) {
      for (int more = 16; more < 64; more += 16) move_fixed<16>(out + more, source + more);
    }
    out += size;
  } while (at <= last_in && out <= last_out);
  in.at = at - 1;
  written = out;
}
