// Hash aggregation as the end of a pipeline. Besides what pipeline.h asks for, the pipeline has:
//   Key, State                  its Output holds one of each
//   settle(group, adopt)        lets go of scratch memory, and calls adopt on each string
//   emit(args, position, group) writes a group's row
#pragma once
#include "accumulators.h"
#include "hash_table.h"
#include "pipeline.h"

constexpr bool LANES_CONTEND = BLOCK > 1;

template <class Pipeline>
struct Group {
  typename Pipeline::State state;
  typename Pipeline::Key key;
  bool abandoned;  // reserved by a lane that then found its key under another number
};

struct GroupTable {
  Slots slots;   // without words, every row is a group of its own
  void* memory;  // room for `size` groups and one more for each row of the launch
  i64 size;

  template <class Pipeline>
  DEVICE Group<Pipeline>* groups() const {
    return static_cast<Group<Pipeline>*>(memory);
  }
};

// A new group is written in full before its slot is claimed. The lane that loses a race keeps
// the group that it reserved, in `spare`, for its next new key.
template <class Pipeline>
DEVICE i64 find_or_add(GroupTable table, Run run, const typename Pipeline::Key& key, u64 hash,
                       i64& spare) {
  Group<Pipeline>* groups = table.groups<Pipeline>();
  for (u64 slot = table.slots.first(hash);; slot = table.slots.next(slot)) {
    u64 word = load_acquire(table.slots.words + slot);
    if (!word) {
      if (spare < 0) spare = table.size + atomic_add(run.status + NEW_GROUPS, 1);
      groups[spare] = {{}, key, false};
      word = publish_cas(table.slots.words + slot, 0, slot_word(hash, spare));
      if (!word) {
        const i64 added = spare;
        spare = -1;
        return added;
      }
    }
    if (may_match(word, hash) && groups[entry_in(word)].key.equals(key)) return entry_in(word);
  }
}

// Combines a block's rows in shared memory, so that a frequent key costs one global update for
// each block instead of one for each row. Keys that find no line go straight to the table.
template <class State>
struct BlockCache {
  static constexpr int LINES = larger(1, smaller(512, int(16384 / sizeof(State))));
  static constexpr int STRIPES = 4;  // lines for one key, which spread its lanes
  static constexpr int TRIES = 6;

  State states[LINES];
  u32 owners[LINES];  // a group's number plus one

  DEVICE void clear() {
    for (int line = lane_id(); line < LINES; line += BLOCK) {
      states[line] = {};
      owners[line] = 0;
    }
    barrier();
  }

  DEVICE bool absorb(i64 group, const State& state) {
    const u32 owner = u32(group + 1);
    const u32 start = u32(owner * GOLDEN_RATIO >> 40) + lane_id() % STRIPES;
    for (int tries = 0; tries < TRIES; tries++) {
      const int line = (start + tries) % LINES;
      u32 found = atomic_load(owners + line);
      if (!found) found = atomic_cas(owners + line, 0, owner);
      if (found && found != owner) continue;
      states[line].template merge<true>(state);
      return true;
    }
    return false;
  }

  template <class Group>
  DEVICE void flush(Group* groups) {
    barrier();
    for (int line = lane_id(); line < LINES; line += BLOCK) {
      if (owners[line]) groups[owners[line] - 1].state.template merge<true>(states[line]);
    }
  }
};

// One lane has nobody to combine with.
struct NoCache {
  DEVICE void clear() {}
  template <class State>
  DEVICE bool absorb(i64, const State&) {
    return false;
  }
  DEVICE void flush(void*) {}
};

template <class State, bool CONTENDED = LANES_CONTEND>
struct CacheFor {
  using Type = BlockCache<State>;
};
template <class State>
struct CacheFor<State, false> {
  using Type = NoCache;
};

// A lane asks for the slots of this many rows, then for their groups, and only then uses them, so
// that its cache misses overlap. On a GPU the other lanes do that for it.
constexpr int ROWS_IN_FLIGHT = BLOCK == 1 ? 32 : 1;
constexpr i64 GROUPS_IN_CACHE = 1024;

template <class Group>
DEVICE void prefetch_groups(Slots slots, const Group* groups, const u64* hashes, u32 count) {
  for (u32 at = 0; at < count; at++) prefetch(slots.words + slots.first(hashes[at]));
  for (u32 at = 0; at < count; at++) {
    const Group* group = groups + larger(entry_in(slots.words[slots.first(hashes[at])]), 0);
    prefetch(&group->state);
    prefetch(&group->key);
  }
}

template <class Pipeline, class Args>
DEVICE void aggregate_by_key(const Args& args) {
  Group<Pipeline>* groups = args.table.template groups<Pipeline>();
  const Slots slots = args.table.slots;
  SHARED(typename CacheFor<typename Pipeline::State>::Type, cache);
  cache.clear();
  Tallies<Pipeline::TALLIES> tallies;
  i64 spare = -1;
  for_each_tile<Pipeline>(args, [&](const auto& sieve) INLINED {
    for (int first = 0; first < sieve.count; first += ROWS_IN_FLIGHT) {
      typename Pipeline::Output rows[ROWS_IN_FLIGHT];
      u64 hashes[ROWS_IN_FLIGHT];
      u32 count = 0;
      for (int next = first; next < smaller(sieve.count, first + ROWS_IN_FLIGHT); next++) {
        const u32 at = count % ROWS_IN_FLIGHT;  // a constant on a GPU, which keeps it in registers
        if (!Pipeline::compute(args, sieve.row(next), rows[at], tallies.rows)) continue;
        hashes[at] = rows[at].key.hash();
        count++;
      }
      if (!slots.words) {
        for (u32 at = 0; at < ROWS_IN_FLIGHT && at < count; at++) {
          const i64 group = args.table.size + atomic_add(args.run.status + NEW_GROUPS, 1);
          groups[group] = {rows[at].state, rows[at].key, false};
        }
        continue;
      }
      if (ROWS_IN_FLIGHT > 1 && args.table.size + args.run.status[NEW_GROUPS] > GROUPS_IN_CACHE) {
        prefetch_groups(slots, groups, hashes, count);
      }
      for (u32 at = 0; at < ROWS_IN_FLIGHT && at < count; at++) {
        const i64 group =
            find_or_add<Pipeline>(args.table, args.run, rows[at].key, hashes[at], spare);
        if (!cache.absorb(group, rows[at].state)) {
          groups[group].state.template merge<LANES_CONTEND>(rows[at].state);
        }
      }
    }
  });
  if (spare >= 0) groups[spare].abandoned = true;
  cache.flush(groups);
  tallies.report(args.run);
}

// Without keys there is one group, and each lane sums in registers.
template <class Pipeline, class Args>
DEVICE void aggregate_all(const Args& args) {
  Group<Pipeline>* groups = args.table.template groups<Pipeline>();
  SHARED(typename CacheFor<typename Pipeline::State>::Type, cache);
  cache.clear();
  Tallies<Pipeline::TALLIES> tallies;
  typename Pipeline::State state{};
  for_each_tile<Pipeline>(args, [&](const auto& sieve) INLINED {
    for (int at = 0; at < sieve.count; at++) {
      typename Pipeline::Output out{};
      if (!Pipeline::compute(args, sieve.row(at), out, tallies.rows)) continue;
      state.template merge<false>(out.state);
    }
  });
  if (!cache.absorb(0, state)) groups[0].state.template merge<LANES_CONTEND>(state);
  cache.flush(groups);
  tallies.report(args.run);
}

// Settles every group, and answers with the size of their strings.
template <class Pipeline, class Args>
DEVICE void measure_groups(const Args& args) {
  Group<Pipeline>* groups = args.table.template groups<Pipeline>();
  i64 bytes = 0;
  FOR_EACH (at, args.table.size) {
    if (!groups[at].abandoned) Pipeline::settle(groups[at], [&](Str& text) { bytes += text.size; });
  }
  bytes = block_sum(bytes);
  if (lane_id() == 0) atomic_add(args.run.status + ANSWER, bytes);
}

// Copies the groups' strings into the arena, so that the batches they came from can be freed.
template <class Pipeline, class Args>
DEVICE void adopt_strings(const Args& args) {
  Group<Pipeline>* groups = args.table.template groups<Pipeline>();
  FOR_EACH (at, args.table.size) {
    if (groups[at].abandoned) continue;
    Pipeline::settle(groups[at], [&](Str& text) {
      if (!text.size) return;
      u8* copy = args.heap.allocate(text.size);
      copy_bytes(copy, text.data, text.size);
      text.data = copy;
    });
  }
}

template <class Pipeline, class Args>
DEVICE void emit_groups(const Args& args) {
  Group<Pipeline>* groups = args.table.template groups<Pipeline>();
  keep_in_order<i64, 0>(
      args.table.size, args.run.status + FIRST_TALLY + Pipeline::TALLIES, [](auto&) {},
      [&](i64 at, i64& kept) { return !groups[kept = at].abandoned; },
      [&](i64 position, i64 at) {
        Pipeline::settle(groups[at], [](Str&) {});
        Pipeline::emit(args, position, groups[at]);
      });
}

template <class Pipeline, class Args>
DEVICE void answer_group_size(const Args& args) {
  if (lane_id() == 0) args.run.status[ANSWER] = sizeof(Group<Pipeline>);
}
