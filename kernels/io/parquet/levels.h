// Turns a leaf's repetition and definition levels into the validity and offsets of one node of its
// nested column. An "entry" is one pair of levels, and a "slot" is one value of the node, or null.
#pragma once
#include "core/prefix_sum.h"

// Picks out the entries at which a node has a slot.
struct Scope {
  i64 repetition_level;  // at most: a higher one continues a list within the node
  i64 definition_level;  // at least: with a lower one, a list around the node is null or empty
};

struct SlotCounts {
  i64 slots, elements;
  i64 is_malformed;
};

struct FindSlots {
  const u8 *definitions, *repetitions;
  i64 entries;
  Scope node, elements;
  i64 valid_from;  // the definition level at which the node is not null
  const i32* index;
  // Each of these three is by slot, and is null unless it is wanted.
  u8* valid;
  i32* offsets;  // among the elements, followed by their number
  i32* slot_index;
  i64* block_totals;
  SlotCounts* counts;

  DEVICE int repetition(i64 entry) const { return repetitions ? repetitions[entry] : 0; }

  DEVICE bool is_in(Scope scope, i64 entry) const {
    return (repetition(entry) <= scope.repetition_level) &
           (definitions[entry] >= scope.definition_level);
  }

  // One sum counts both: the elements in its upper half.
  DEVICE i64 counted(i64 entry) const {
    return i64(is_in(elements, entry)) << 32 | is_in(node, entry);
  }

  // Whether the entry adds to a list that has no first element.
  DEVICE bool is_stray(i64 entry) const {
    const i64 level = entry ? smaller(definitions[entry], definitions[entry - 1]) : -1;
    return (repetition(entry) == elements.repetition_level) & (level < elements.definition_level);
  }
};

KERNEL(count_slots, FindSlots) {
  const Span span = block_span(args.entries);
  const i64 sum = sum_over(span.begin, span.end, [&](i64 entry) { return args.counted(entry); });
  if (lane_id() == 0) args.block_totals[block_id()] = sum;
}

KERNEL(place_slots, FindSlots) {
  const Span span = block_span(args.entries);
  bool has_strays = false;
  const i64 total = block_prefix_sum(
      span.begin, span.end, sum_of_earlier_blocks(args.block_totals),
      [&](i64 entry) { return args.counted(entry); },
      [&](i64 entry, i64 before) {
        if (args.offsets) has_strays |= args.is_stray(entry);
        if (!args.is_in(args.node, entry)) return;
        const u32 slot = u32(before);
        if (args.valid) args.valid[slot] = args.definitions[entry] >= args.valid_from;
        if (args.offsets) args.offsets[slot] = i32(before >> 32);
        if (args.slot_index) args.slot_index[slot] = args.index[entry];
      });
  if (has_strays) atomic_max(&args.counts->is_malformed, 1);
  if (lane_id() == 0 && block_id() == block_count() - 1) {
    args.counts->slots = u32(total);
    args.counts->elements = total >> 32;
    if (args.offsets) args.offsets[u32(total)] = i32(total >> 32);
  }
}
