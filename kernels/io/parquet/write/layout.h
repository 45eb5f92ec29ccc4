// What the Parquet writer's kernels and spark_gpu/io/parquet/write/ share.
//
// Rows are encoded a slice at a time, and most kernels give each page of the slice to one block.
// An "entry" is a pair of levels, and has a value unless it stands for a null or an empty list.
#pragma once
#include "core/block.h"
#include "core/values.h"

// In the format's own order.
enum class Physical : i64 {
  BOOLEAN,
  INT32,
  INT64,
  INT96,
  FLOAT,
  DOUBLE,
  BYTE_ARRAY,
  FIXED_LEN_BYTE_ARRAY
};

// One move from a nested value to a part of it: a struct's field, or each element of an array.
struct PathStep {
  i32 field;  // negative for the elements
  i32 is_optional;
};

// A column of the file, which is a column of the batch or the end of a path through one.
struct Leaf {
  Physical type;
  i64 width;  // of a PLAIN value, or of a string's length; zero for a boolean
  i64 column, is_optional;
  i64 first_step, steps;
  i64 definition_bits, repetition_bits;
};

// A leaf's column chunk in the row group that is being written.
struct ChunkState {
  // These carry over from one slice to the next.
  i64 uses_dictionary;  // until the chunk falls back to PLAIN
  i64 dictionary_at, dictionary_entries, dictionary_bytes;
  i64 trial_rows, trial_plain_bytes, trial_code_bytes;  // see `choose_encodings`
  // These place the slice's share in the work arrays.
  i64 first_page, pages;
  i64 entries_at, values_at;
  i64 slots_at, slot_bits;
};

// A chunk's first page in each slice has no rows. It stands for the dictionary.
struct PageState {
  i64 leaf, first_row, rows;
  i64 first, entries;  // `first` counts from the chunk's start in the slice, for values too
  i64 values, plain_bytes;
  i64 new_entries, new_bytes;  // what the page adds to the dictionary
  i64 first_code, first_byte;  // and where
  i64 code_bits;               // zero for a PLAIN page
  i64 is_unbounded;            // whether the column index can give no bounds for it
  i64 runs_at, body_at, body_size;
  i64 first_fragment, fragments;
  i64 stored_at, stored_size, header_size;
};

// The work arrays of a slice. Values are held as i64, as i128 or as Str.
struct Slice {
  const Leaf* leaves;
  ChunkState* chunks;
  PageState* pages;
  i64 leaf_count, page_count;
  u8* definitions;
  u8* repetitions;
  u8* values;
  u32* codes;
  u32* slots;
  u8* dictionaries;  // for each chunk its values, and then the bytes of its strings

  DEVICE i64 entry_of(const PageState& page) const {
    return chunks[page.leaf].entries_at + page.first;
  }
  template <class T>
  DEVICE T* values_of(const PageState& page) const {
    return reinterpret_cast<T*>(values + chunks[page.leaf].values_at) + page.first;
  }
  template <class T>
  DEVICE T* dictionary_of(const PageState& page) const {
    return reinterpret_cast<T*>(dictionaries + chunks[page.leaf].dictionary_at);
  }
};

// Gives each item to one block, so the body may have barriers.
#define FOR_EACH_BY_BLOCK(i, n) for (i64 i = block_id(); i < (n); i += block_count())

// Calls `visit` with a zero of the type in which the leaf's values are held.
template <class Visit>
DEVICE void with_held_type(const Leaf& leaf, Visit visit) {
  if (leaf.type == Physical::BYTE_ARRAY) return visit(Str{});
  if (leaf.type == Physical::FIXED_LEN_BYTE_ARRAY) return visit(i128{});
  visit(i64{});
}

DEVICE i64 varint_size(u32 number) { return (70 - leading_zeros(number | 1)) / 7; }

// Returns the end of what it wrote.
DEVICE u8* put_varint(u8* out, u32 number) {
  for (; number >= 0x80; number >>= 7) *out++ = u8(number | 0x80);
  *out++ = u8(number);
  return out;
}
