// A join's hash table. Of the build rows that share a key, a slot names one, the leader.
#pragma once
#include "hash_table.h"
#include "block.h"

// Positions in a table's `members`.
struct Matches {
  i64 begin, end;
};

struct JoinTable {
  Slots slots;
  const i64* starts;   // by leader: where its key's rows start in `members`
  const i32* members;  // both are null when no two rows share a key
  i64 rows;
  i64 null_keys;
  u32* matched;  // by row, where the join needs to know

  DEVICE Matches all() const { return {0, rows}; }
  DEVICE i64 member(i64 position) const { return members ? members[position] : position; }

  template <class HasKey>
  DEVICE Matches find(u64 hash, HasKey has_key) const {
    for (u64 slot = slots.first(hash);; slot = slots.next(slot)) {
      const u64 word = slots.words[slot];
      if (!word) return {0, 0};
      const i64 leader = entry_in(word);
      if (!may_match(word, hash) || !has_key(leader)) continue;
      return starts ? Matches{starts[leader], starts[leader + 1]} : Matches{leader, leader + 1};
    }
  }

  // Whether the row had been marked already.
  DEVICE bool mark(i64 row) const {
    return atomic_load(matched + row) || atomic_or(matched + row, 1);
  }
};

struct JoinBuild {
  Slots slots;
  i64 rows;
  i32* leaders;  // by row; -1 for a null key
  i64* counts;   // of rows with a null key, and of rows that follow a leader
};

// `Keys` has present(args, row), hash(args, row) and same(args, row, other).
template <class Keys, class Args>
DEVICE void insert_rows(const Args& args) {
  const JoinBuild build = args.build;
  i64 null_keys = 0, followers = 0;
  FOR_EACH (row, build.rows) {
    i64 leader = -1;
    if (Keys::present(args, row)) {
      const u64 hash = Keys::hash(args, row);
      for (u64 slot = build.slots.first(hash); leader < 0; slot = build.slots.next(slot)) {
        u64 word = atomic_load(build.slots.words + slot);
        if (!word) word = atomic_cas(build.slots.words + slot, 0, slot_word(hash, row));
        if (!word) {
          leader = row;
        } else if (may_match(word, hash) && Keys::same(args, row, entry_in(word))) {
          leader = entry_in(word);
          followers++;
        }
      }
    } else {
      null_keys++;
    }
    build.leaders[row] = i32(leader);
  }
  null_keys = block_sum(null_keys);
  followers = block_sum(followers);
  if (lane_id() == 0) {
    atomic_add(build.counts, null_keys);
    atomic_add(build.counts + 1, followers);
  }
}
