// Takes rows apart into levels and values, as the Dremel paper describes.
#pragma once
#include "columnar/any_column.h"
#include "io/parquet/write/plain.h"

// A GPU has no recursion, so the arrays that are being walked lie on a stack of this size.
constexpr int DEEPEST_ARRAYS = 8;

// Calls `emit(repetition, definition, has_value, bytes)` for each entry of a nested value.
template <class Emit>
DEVICE void walk(const Leaf& leaf, const PathStep* path, Maybe<Str> part, Emit emit) {
  struct OpenArray {
    Str bytes;
    i32 next, count, step, definition;
  } open[DEEPEST_ARRAYS];
  i32 depth = 0, step = 0, definition = 0, repetition = 0;
  bool is_optional = leaf.is_optional;
  while (true) {
    bool has_value = part.present || !is_optional;
    definition += has_value && is_optional;
    if (has_value && step < leaf.steps) {
      const PathStep next = path[step++];
      const Array<Str> parts(part.value);
      const bool is_array = next.field < 0;
      has_value = !is_array || parts.size;
      if (has_value) {
        if (is_array) open[depth++] = {part.value, 1, i32(parts.count()), step, ++definition};
        part = parts[is_array ? 0 : next.field];
        is_optional = next.is_optional;
        continue;
      }
    }
    emit(repetition, definition, has_value, part.value);
    while (depth && open[depth - 1].next == open[depth - 1].count) depth--;
    if (!depth) return;
    OpenArray& array = open[depth - 1];
    part = Array<Str>(array.bytes)[array.next++];
    step = array.step, definition = array.definition, repetition = depth;
    is_optional = path[step - 1].is_optional;
  }
}

// Like Java, it writes every NaN with the same bits.
DEVICE i64 held_number(i64 bits, Physical type) {
  if (!is_floating(type)) return bits;
  const i64 key = flip_if_negative(bits, type), infinity = infinity_of(type);
  const i64 nan = type == Physical::FLOAT ? 0x7fc00000 : 0x7ff8000000000000;
  return (key < 0 ? ~key : key) > infinity ? nan : key;
}

DEVICE void hold(Str& held, Str bytes, Physical) { held = bytes; }
DEVICE void hold(i128& held, i128 number, Physical) { held = number; }
DEVICE void hold(i64& held, i64 number, Physical type) { held = held_number(number, type); }

// A part of a nested value has no bytes if it is null, which a required one should never be.
DEVICE void hold(i128& held, Str bytes, Physical) {
  held = bytes.size ? load_unaligned<i128>(bytes.data) : 0;
}
DEVICE void hold(i64& held, Str bytes, Physical type) {
  const int unused = 64 - 8 * int(bytes.size);
  const i64 number =
      bytes.size ? i64(leading_bytes(bytes.data, bytes.size) << unused) >> unused : 0;
  held = held_number(number, type);
}

struct ShredArgs {
  Slice slice;
  const AnyColumn* columns;
  const PathStep* steps;
};

DEVICE Maybe<Str> nested_at(const AnyColumn& column, i64 row) {
  Maybe<Str> found;
  found.present = column.as<Str>().read(row, found.value);
  return found;
}

// Only leaves within arrays need it: any other has an entry for each row.
KERNEL(count_entries, ShredArgs) {
  FOR_EACH_BY_BLOCK(number, args.slice.page_count) {
    PageState& page = args.slice.pages[number];
    Leaf leaf = args.slice.leaves[page.leaf];
    if (!leaf.repetition_bits || !page.rows) continue;
    // The walk stops at the innermost arrays, whose elements make an entry each.
    const PathStep* const path = args.steps + leaf.first_step;
    do leaf.steps--;
    while (path[leaf.steps].field >= 0);
    i64 entries = 0;
    const auto count = [&](i32, i32, bool has_array, Str array) {
      entries += has_array ? larger(Array<Str>(array).count(), 1) : 1;
    };
    FOR_EACH_IN_BLOCK (row, page.rows) {
      walk(leaf, path, nested_at(args.columns[leaf.column], page.first_row + row), count);
    }
    entries = block_sum(entries);
    if (lane_id() == 0) page.entries = entries;
  }
}

struct Counts {
  i64 entries, values;

  DEVICE Counts operator+(Counts other) const {
    return {entries + other.entries, values + other.values};
  }
};

// Lanes that walk their own rows would each touch another sector for every byte. So the waves
// first copy the rows to shared memory, as many as fit. Returns where this lane's row then lies.
constexpr i64 STAGE_WORDS = BLOCK > 1 ? 4096 : 1;

DEVICE const u8* staged(u64* stage, Str row) {
  i64 total;
  const i64 at = block_exclusive_sum(row.size, total);  // its barriers end the last tile's reads
  const bool fits = at + row.size <= 8 * STAGE_WORDS;
  u8* const copy = reinterpret_cast<u8*>(stage) + (fits ? at : 0);
  wave_copy(copy, fits ? row : Str{});
  barrier();
  return fits ? copy : row.data;
}

// Each of these two returns the number of values, and adds this lane's share to `plain_bytes`.
template <class T>
DEVICE i64 shred_nested(const ShredArgs& args, const PageState page, const Leaf leaf,
                        [[maybe_unused]] u64* stage, i64& plain_bytes) {
  const PathStep* const path = args.steps + leaf.first_step;
  const AnyColumn column = args.columns[leaf.column];
  u8* const definitions = args.slice.definitions + args.slice.entry_of(page);
  u8* const repetitions = args.slice.repetitions + args.slice.entry_of(page);
  T* const values = args.slice.values_of<T>(page);
  Counts done{};
  for (i64 tile = 0; tile < page.rows; tile += BLOCK) {
    const bool has_row = tile + lane_id() < page.rows;
    auto row = has_row ? nested_at(column, page.first_row + tile + lane_id()) : Maybe<Str>{};
    [[maybe_unused]] const u8* const original = row.value.data;
    Counts at = done, of_tile{};
    if constexpr (BLOCK > 1) {
      row.value.data = staged(stage, row.value);
      Counts mine{};
      const auto count = [&](i32, i32, bool has_value, Str) { mine = mine + Counts{1, has_value}; };
      if (has_row) walk(leaf, path, row, count);
      at = done + block_exclusive_sum(mine, of_tile);
    }
    const auto keep = [&](i32 repetition, i32 definition, bool has_value, Str bytes) INLINED {
      repetitions[at.entries] = u8(repetition);
      definitions[at.entries++] = u8(definition);
      if (!has_value) return;
      T value;
      hold(value, bytes, leaf.type);
      if constexpr (BLOCK > 1 && IS_VIEW<T>) {
        if (value.data) value.data = original + (value.data - row.value.data);
      }
      values[at.values++] = value;
      plain_bytes += plain_size(value, leaf);
    };
    if (has_row) walk(leaf, path, row, keep);
    done = BLOCK > 1 ? done + of_tile : at;
  }
  return done.values;
}

template <class T, class Stored>
DEVICE i64 shred_flat(const Slice& slice, const PageState page, const Leaf leaf,
                      Column<Stored> column, i64& plain_bytes) {
  u8* const definitions = slice.definitions + slice.entry_of(page);
  T* const values = slice.values_of<T>(page);
  i64 count = 0;
  for (i64 tile = 0; tile < page.rows; tile += BLOCK) {
    const i64 row = tile + lane_id();
    Stored stored{};
    const bool has_row = row < page.rows;
    const bool has_value =
        has_row && (column.read(page.first_row + row, stored) || !leaf.is_optional);
    if (has_row) definitions[row] = has_value;
    const i64 at = block_append(has_value, count);
    if (!has_value) continue;
    T value;
    hold(value, stored, leaf.type);
    values[at] = value;
    plain_bytes += plain_size(value, leaf);
  }
  return count;
}

template <class Stored>
struct HeldAs {
  using Type = i64;
};
template <>
struct HeldAs<i128> {
  using Type = i128;
};
template <>
struct HeldAs<Str> {
  using Type = Str;
};

KERNEL(shred_pages, ShredArgs) {
  SHARED(u64[STAGE_WORDS], stage);
  const Slice& slice = args.slice;
  FOR_EACH_BY_BLOCK(number, slice.page_count) {
    PageState& page = slice.pages[number];
    const Leaf leaf = slice.leaves[page.leaf];
    i64 values = 0, plain_bytes = 0;
    if (!page.rows) {
      // The dictionary's entries go first, so that they keep their codes.
      values = page.entries;
      with_held_type(leaf, [&](auto zero) {
        using T = decltype(zero);
        const T* const entries = slice.dictionary_of<T>(page);
        FOR_EACH_IN_BLOCK (at, values) slice.values_of<T>(page)[at] = entries[at];
      });
    } else if (leaf.steps) {
      with_held_type(leaf, [&](auto zero) INLINED {
        values = shred_nested<decltype(zero)>(args, page, leaf, stage, plain_bytes);
      });
    } else {
      with_bits(args.columns[leaf.column], [&](auto column) INLINED {
        using T = typename HeldAs<decltype(value_at(column, 0))>::Type;
        values = shred_flat<T>(slice, page, leaf, column, plain_bytes);
      });
    }
    plain_bytes = block_sum(plain_bytes);
    if (lane_id() == 0) {
      page.values = values;
      page.plain_bytes = leaf.type == Physical::BOOLEAN ? (values + 7) / 8 : plain_bytes;
    }
  }
}
