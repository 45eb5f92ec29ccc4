// Moves a hash table's slots into a larger, empty table.
#pragma once
#include "hash_table.h"

struct RehashArgs {
  Slots from, to;
};

KERNEL(rehash, RehashArgs) {
  FOR_EACH (at, i64(1) << args.from.bits) {
    const u64 word = args.from.words[at];
    if (!word) continue;
    u64 slot = args.to.first(word);
    while (atomic_cas(args.to.words + slot, 0, word)) slot = args.to.next(slot);
  }
}
