// Snappy for a block of many lanes. Each lane parses one element of a window of the input. Then
// lanes take bytes of the output, so that a long element costs no more than many short ones.
#pragma once
#include "io/snappy/element.h"
#include "io/records.h"
#include "core/spans.h"

// The elements of one window, by lane.
struct Elements {
  i32 starts[BLOCK];   // in the window's output; its end, for a lane without an element
  i32 sources[BLOCK];  // a literal's position in the window, or minus a copy's distance
};

constexpr int BYTES_FOR_A_LANE = 4, OUTPUT_TILE = BYTES_FOR_A_LANE * BLOCK;

// Writes the bytes `first` to `end` of a window's output, which are at most a tile.
//
// A copy may repeat bytes of this same tile, which another copy has yet to write. So each byte has
// a cell, with its value or else the place of an earlier cell, and pointer jumping ends the chains.
DEVICE void expand_tile(const Elements& elements, const u8* in, u8* out, int first, int end) {
  constexpr u32 HAS_VALUE = 0x8000;
  SHARED(u16[2][OUTPUT_TILE], cells);
  bool has_links = false;
  FOR_EACH_IN_BLOCK (cell, end - first) {
    const int at = first + int(cell);
    const i64 element = span_holding(at, BLOCK, [&](i64 nth) { return elements.starts[nth]; });
    const int source = elements.sources[element];
    const bool is_link = source < 0 && cell + source >= 0;
    const u8* const from = source < 0 ? out + at : in + (at - elements.starts[element]);
    cells[0][cell] = is_link ? u16(cell + source) : u16(HAS_VALUE | from[source]);
    has_links |= is_link;
  }
  int turn = 0;
  for (; block_any(has_links); turn = 1 - turn) {
    has_links = false;
    FOR_EACH_IN_BLOCK (cell, end - first) {
      const u32 held = cells[turn][cell];
      const u32 next = cells[turn][held < HAS_VALUE ? held : u32(cell)];
      cells[1 - turn][cell] = u16(next);
      has_links |= next < HAS_VALUE;
    }
  }
  FOR_EACH_IN_BLOCK (cell, end - first) out[first + cell] = u8(cells[turn][cell]);
  barrier();  // later tiles read these bytes
}

// Expands the next elements, up to one for each lane.
DEVICE bool expand_window(Bytes& in, const u8* start, u8*& out, const u8* end) {
  const Element first = element_at(in.at);
  if (first.size > WINDOW_BYTES) {  // only a literal is so long
    if (!is_sound(first, in, 0, end - out)) return false;
    block_copy(out, in.at + first.header, first.size);
    barrier();
    in.at += first.stored_size();
    out += first.size;
    return true;
  }

  const int window = int(smaller(WINDOW_BYTES, in.left()));
  const int at =
      start_of_record(window, [&](int from) { return element_at(in.at + from).stored_size(); });
  // A long literal can only be the window's last element. It is left for the next call.
  const Element element = element_at(in.at + smaller(at, window - 1));
  const bool is_taken = at < window && element.size <= WINDOW_BYTES;

  // One sum gives both sizes: the stored one in its upper half.
  u64 sizes;
  const u64 own_sizes = is_taken ? element.stored_size() << 32 | element.size : 0;
  const i32 position = i32(block_exclusive_sum<u64>(own_sizes, sizes));
  const i64 written = out - start + position;
  const bool is_bad = !is_sound(element, {in.at + at, in.end}, written, end - start - written);
  SHARED(Elements, elements);
  elements.starts[lane_id()] = position;
  elements.sources[lane_id()] = i32(element.is_literal ? at + element.header : -element.distance);
  if (block_any(is_taken && is_bad)) return false;

  const int size = i32(sizes);
  for (int tile = 0; tile < size; tile += OUTPUT_TILE) {
    expand_tile(elements, in.at, out, tile, smaller(size, tile + OUTPUT_TILE));
  }
  in.at += sizes >> 32;
  out += size;
  return true;
}
