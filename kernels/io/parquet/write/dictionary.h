// Builds each chunk's dictionary, and decides for which pages it is used.
//
// Codes follow the order in which values first appear, so they are the same on every device. Only
// the entries outlive a slice: the next slice puts them before its own values, and hashes all anew.
#pragma once
#include "core/hash_table.h"
#include "io/parquet/write/plain.h"

// The defaults of Spark's writer.
constexpr i64 PAGE_ROWS = 20000;
constexpr i64 DICTIONARY_BYTES = 1048576;

constexpr u32 EMPTY_SLOT = ~0u;

// Booleans and wide decimals have no dictionary in Spark's files.
template <class Visit>
DEVICE void with_dictionary_type(const Leaf& leaf, Visit visit) {
  leaf.type == Physical::BYTE_ARRAY ? visit(Str{}) : visit(i64{});
}

// Most strings in a dictionary have at most 16 bytes. Their first and their last eight say all,
// which spares a loop whose end a CPU cannot predict.
DEVICE u64 last_word(Str text) {
  const i64 skipped = larger(text.size - 8, 0);
  return first_word({text.data + skipped, text.size - skipped});
}

DEVICE u64 hash_value(u64 seed, i64 value) { return hash_of(seed, value); }
DEVICE u64 hash_value(u64 seed, Str text) {
  u64 hash = hash_of(seed + (u64(text.size) << 56), first_word(text), last_word(text));
  for (i64 at = 8; at < text.size - 8; at += 8) hash = mix(hash, load_number<u64>(text.data + at));
  return hash;
}

DEVICE bool same_value(i64 a, i64 b) { return a == b; }
DEVICE bool same_value(Str a, Str b) {
  if (a.size != b.size) return false;
  u64 difference = (first_word(a) ^ first_word(b)) | (last_word(a) ^ last_word(b));
  for (i64 at = 8; at < a.size - 8; at += 8) {
    difference |= load_number<u64>(a.data + at) ^ load_number<u64>(b.data + at);
  }
  return !difference;
}

// In a large dictionary a probe misses a CPU's cache three times in a row: at the slot, at the
// value and at its bytes. So each of those is asked for some values ahead of the next.
constexpr i64 CACHED_ENTRIES = 2048;
constexpr u32 AHEAD = 8;

template <class T>
DEVICE void prefetch_probes(const u32* slots, const u32* first_slots, const T* values) {
  prefetch(slots + first_slots[3 * AHEAD]);
  const u32 later = slots[first_slots[2 * AHEAD]];
  prefetch(values + (later == EMPTY_SLOT ? 0 : later));
  if constexpr (IS_VIEW<T>) {
    const u32 sooner = slots[first_slots[AHEAD]];
    if (sooner != EMPTY_SLOT) prefetch(values[sooner].data);
  }
}

struct HashValuesArgs {
  Slice slice;
  u64 seed;
};

// Leaves in each slot the first position of its value, and in `codes` the slot of each value.
KERNEL(hash_values, HashValuesArgs) {
  const Slice& slice = args.slice;
  FOR_EACH_BY_BLOCK(number, slice.page_count) {
    const PageState page = slice.pages[number];
    const ChunkState chunk = slice.chunks[page.leaf];
    if (!chunk.uses_dictionary) continue;
    u32* const slots = slice.slots + chunk.slots_at;
    u32* const codes = slice.codes + chunk.entries_at;
    const u32 mask = (u32(1) << chunk.slot_bits) - 1;
    with_dictionary_type(slice.leaves[page.leaf], [&](auto zero) INLINED {
      const auto* const values = slice.values_of<decltype(zero)>(page) - page.first;
      const u32 end = u32(page.first + page.values);
      FOR_EACH_IN_BLOCK (at, page.values) {
        const u64 hash = hash_value(args.seed, values[page.first + at]);
        codes[page.first + at] = u32(hash >> (64 - chunk.slot_bits));
      }
      FOR_EACH_IN_BLOCK (at, page.values) {
        const u32 position = u32(page.first + at);
        if (BLOCK == 1 && chunk.dictionary_entries > CACHED_ENTRIES && position + 3 * AHEAD < end) {
          prefetch_probes(slots, codes + position, values);
        }
        const auto value = values[position];
        u32 slot = codes[position];
        for (;; slot = (slot + 1) & mask) {
          u32 holder = atomic_load(slots + slot);
          if (holder == EMPTY_SLOT) holder = atomic_cas(slots + slot, EMPTY_SLOT, position);
          if (holder == EMPTY_SLOT) break;
          if (!same_value(values[holder], value)) continue;
          if (position < holder) atomic_min(slots + slot, position);
          break;
        }
        codes[position] = slot;
      }
    });
  }
}

struct SliceArgs {
  Slice slice;
};

// Leaves in `codes` the position at which each value first appears.
KERNEL(count_new_values, SliceArgs) {
  const Slice& slice = args.slice;
  FOR_EACH_BY_BLOCK(number, slice.page_count) {
    PageState& page = slice.pages[number];
    if (!slice.chunks[page.leaf].uses_dictionary) continue;
    const Leaf leaf = slice.leaves[page.leaf];
    const u32* const slots = slice.slots + slice.chunks[page.leaf].slots_at;
    u32* const codes = slice.codes + slice.entry_of(page);
    const i64 first = page.first;
    i64 entries = 0, bytes = 0;
    with_dictionary_type(leaf, [&](auto zero) INLINED {
      const auto* const values = slice.values_of<decltype(zero)>(page);
      FOR_EACH_IN_BLOCK (at, page.values) {
        const u32 holder = codes[at] = slots[codes[at]];
        if (holder == first + at) entries++, bytes += plain_size(values[at], leaf);
      }
    });
    entries = block_sum(entries), bytes = block_sum(bytes);
    if (lane_id() == 0) page.new_entries = entries, page.new_bytes = bytes;
  }
}

struct ChooseEncodingsArgs {
  Slice slice;
  i64 page_bytes;
  i64 ends_row_group;
};

// Spark's writer falls back to PLAIN for the rest of a chunk when the dictionary outgrows its
// limit, or has saved nothing by the end of the first page. Our first page may be shorter than
// Spark's, so that trial lasts until as much has been seen.
KERNEL(choose_encodings, ChooseEncodingsArgs) {
  FOR_EACH (leaf, args.slice.leaf_count) {
    ChunkState& chunk = args.slice.chunks[leaf];
    // Spark counts a length for each INT96, though it stores none.
    const i64 surcharge = args.slice.leaves[leaf].type == Physical::INT96 ? 4 : 0;
    const auto is_on_trial = [&] {
      return chunk.trial_rows < PAGE_ROWS && chunk.trial_plain_bytes < args.page_bytes;
    };
    chunk.dictionary_entries = chunk.dictionary_bytes = 0;
    for (i64 nth = 0; nth < chunk.pages && chunk.uses_dictionary; nth++) {
      PageState& page = args.slice.pages[chunk.first_page + nth];
      const i64 entries = chunk.dictionary_entries + page.new_entries;
      const i64 bytes = chunk.dictionary_bytes + page.new_bytes;
      const i64 bits = 64 - leading_zeros(u64(larger(entries, 2) - 1));
      bool pays = !page.rows || (entries && bytes <= DICTIONARY_BYTES);
      if (page.rows && is_on_trial()) {
        chunk.trial_rows += page.rows;
        chunk.trial_plain_bytes += page.plain_bytes + surcharge * page.values;
        chunk.trial_code_bytes += 2 + (page.values + 7) / 8 * bits;
        const bool is_last = args.ends_row_group && nth == chunk.pages - 1;
        const bool saves = bytes + chunk.trial_code_bytes < chunk.trial_plain_bytes;
        pays &= saves || (is_on_trial() && !is_last);
      }
      chunk.uses_dictionary = pays;
      if (!pays) break;
      page.code_bits = bits;
      page.first_code = chunk.dictionary_entries, page.first_byte = chunk.dictionary_bytes;
      chunk.dictionary_entries = entries, chunk.dictionary_bytes = bytes;
    }
  }
}

// Copies new values to the dictionary. The hash table has done its work, so `slots` now gets the
// code of each value, by the position at which it first appears.
KERNEL(extend_dictionaries, SliceArgs) {
  const Slice& slice = args.slice;
  FOR_EACH_BY_BLOCK(number, slice.page_count) {
    const PageState page = slice.pages[number];
    if (!page.code_bits || !page.new_entries) continue;
    const ChunkState chunk = slice.chunks[page.leaf];
    const u32* const holders = slice.codes + slice.entry_of(page);
    with_dictionary_type(slice.leaves[page.leaf], [&](auto zero) INLINED {
      using T = decltype(zero);
      const T* const values = slice.values_of<T>(page);
      T* const entries = slice.dictionary_of<T>(page);
      [[maybe_unused]] i64 heap_at = page.first_byte;
      i64 next_code = page.first_code;
      for (i64 tile = 0; tile < page.values; tile += BLOCK) {
        const i64 at = tile + lane_id();
        const bool is_new = at < page.values && holders[at] == page.first + at;
        if (!block_any(is_new)) continue;
        const i64 code = block_append(is_new, next_code);
        T value = is_new ? values[at] : zero;
        if constexpr (IS_VIEW<T>) {
          i64 total;
          u8* const heap = reinterpret_cast<u8*>(entries + chunk.dictionary_entries);
          u8* const copy = heap + heap_at + block_exclusive_sum(value.size, total);
          wave_copy(copy, value);
          value.data = copy, heap_at += total;
        }
        if (!is_new) continue;
        entries[code] = value;
        slice.slots[chunk.slots_at + page.first + at] = u32(code);
      }
    });
  }
}
