// The loops around a generated pipeline. A pipeline is a struct with:
//   Output                           what one row gives
//   TALLIES                          how many operators count their rows
//   SCREENS, screen(args, sieve)     drops rows that `compute` then need not see
//   compute(args, row, out, tally)   false when the row is dropped or fails
//   store(args, position, out)       if its rows are collected
#pragma once
#include "block.h"
#include "sieve.h"

// The words that a launch reports. spark_gpu/engine/kernel.py reads them.
enum StatusWord { FAILURE, ARENA_BYTES, NEW_GROUPS, ANSWER, FIRST_TALLY };

constexpr int FAILURE_SITE_BITS = 24;

struct Run {
  i64 rows;
  i64* status;  // zero at first; after the tallies, a word for each block

  // Inverted, so that the lowest row wins and zero means that none failed.
  DEVICE bool fail(i64 row, int site) const {
    atomic_max(reinterpret_cast<u64*>(status + FAILURE), ~u64(row << FAILURE_SITE_BITS | site));
    return false;
  }
};

// Room for the strings that a launch makes.
struct Arena {
  u8* bytes;
  i64 capacity;
  i64* used;

  DEVICE u8* allocate(i64 size) const {
    const i64 start = atomic_add(used, size);
    return start + size <= capacity ? bytes + start : nullptr;
  }
};

template <class Args>
struct Indirect {
  const Args* target;
};

template <int COUNT>
struct Tallies {
  i64 rows[COUNT + 1] = {};

  DEVICE void report(Run run) const {
    for (int at = 0; at < COUNT; at++) {
      const i64 total = block_sum(rows[at]);
      if (lane_id() == 0) atomic_add(run.status + FIRST_TALLY + at, total);
    }
  }
};

// Stores, in order, the items that `compute` keeps. Each block fills its own span from the front,
// so one pass is enough and no block waits. `close_gaps` then indexes what was kept.
template <class Item, int SCREENS, class Screen, class Compute, class Store>
DEVICE void keep_in_order(i64 items, i64* kept_by_block, Screen screen, Compute compute,
                          Store store) {
  static_assert(BLOCK == 1 || TILE == 1, "lanes append together, one item each");
  const Span span = block_span(items);
  i64 cursor = span.begin;
  Sieve<SCREENS> sieve;
  for (i64 first = span.begin; first < span.end; first += BLOCK * TILE) {
    sieve.fill(first + lane_id(), span.end);
    screen(sieve);
    for (int at = 0; at < (TILE == 1 ? 1 : sieve.count); at++) {
      Item item{};
      const bool keep = at < sieve.count && compute(sieve.row(at), item);
      const i64 position = block_append(keep, cursor);
      if (keep) store(position, item);
    }
  }
  if (lane_id() == 0) kept_by_block[block_id()] = cursor - span.begin;
}

// Calls `visit` with each of this lane's tiles, once it is screened.
template <class Pipeline, class Args, class Visit>
DEVICE void for_each_tile(const Args& args, Visit visit) {
  Sieve<Pipeline::SCREENS> sieve;
  FOR_EACH (tile, (args.run.rows + TILE - 1) / TILE) {
    sieve.fill(tile * TILE, args.run.rows);
    Pipeline::screen(args, sieve);
    visit(sieve);
  }
}

template <class Pipeline, class Args>
DEVICE void collect_kept(const Args& args) {
  using Output = typename Pipeline::Output;
  Tallies<Pipeline::TALLIES> tallies;
  keep_in_order<Output, Pipeline::SCREENS>(
      args.run.rows, args.run.status + FIRST_TALLY + Pipeline::TALLIES,
      [&](auto& sieve) INLINED { Pipeline::screen(args, sieve); },
      [&](i64 row, Output& out) INLINED { return Pipeline::compute(args, row, out, tallies.rows); },
      [&](i64 position, const Output& out) INLINED { Pipeline::store(args, position, out); });
  tallies.report(args.run);
}

// For a pipeline that drops no row.
template <class Pipeline, class Args>
DEVICE void collect_all(const Args& args) {
  Tallies<Pipeline::TALLIES> tallies;
  FOR_EACH (row, args.run.rows) {
    typename Pipeline::Output out{};
    if (Pipeline::compute(args, row, out, tallies.rows)) Pipeline::store(args, row, out);
  }
  tallies.report(args.run);
}

// Computes the first row for its side effect: see `Pipeline.witness` in codegen/pipeline.py.
template <class Pipeline, class Args>
DEVICE void witness_row(const Args& args) {
  Tallies<Pipeline::TALLIES> tallies;
  typename Pipeline::Output out{};
  if (lane_id() == 0) Pipeline::compute(args, 0, out, tallies.rows);
}
