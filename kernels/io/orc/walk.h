// A block's walk through a stream of integers. The lanes share the values of a long run. Short runs
// are parsed by a lane each, a window at a time, and the lanes then share all their values.
//
// What becomes of the values is up to a "sink", of which streams.h has two. A sink has:
//
//   left()                       how many values it still wants
//   mark(at)                     a walk could start at this byte, with the next value
//   take(count, value_at)        the next values, which may be more than it wants
//   take_terms(count, term_at)   likewise, for values that are sums of terms
#pragma once
#include "core/spans.h"
#include "io/orc/runs.h"
#include "io/records.h"

template <class Sink>
DEVICE void take_run(Sink& sink, const Run& run, bool is_signed) {
  const auto term = [&](u32 nth, Shape shape)
                        INLINED { return term_at(run, shape, nth, is_signed); };
  // The usual shapes each get a loop that has no branch on the shape.
  if (run.shape == Shape::PACKED) {
    sink.take(run.count, [&](u32 nth) INLINED { return term(nth, Shape::PACKED).value; });
  } else if (run.shape == Shape::LINEAR) {
    sink.take(run.count, [&](u32 nth) INLINED { return term(nth, Shape::LINEAR).value; });
  } else if (run.shape == Shape::DELTAS) {
    sink.take_terms(run.count, [&](u32 nth) INLINED { return term(nth, Shape::DELTAS); });
  } else {
    sink.take(run.count, [&](u32 nth) INLINED { return term(nth, run.shape).value; });
  }
}

// Takes the next runs, up to one for each lane.
template <class Sink>
DEVICE bool take_window(Sink& sink, Bytes& in, Coding coding, bool is_signed) {
  const auto run_from = [&](int at) { return run_at({in.at + at, in.end}, coding, is_signed); };
  const int window = int(smaller(WINDOW_BYTES, in.left()));
  const int at = start_of_record(window, [&](int from) { return run_from(from).size; });
  const Run own = run_from(smaller(at, window - 1));
  const bool is_taken = at < window && is_sound(own, in.left() - at);

  // One sum gives both totals: that of bytes in its upper half.
  u64 totals;
  const u64 own_totals = is_taken ? own.size << 32 | own.count : 0;
  const i32 first = i32(block_exclusive_sum<u64>(own_totals, totals));
  SHARED(Run[BLOCK], runs);
  SHARED(i32[BLOCK], firsts);
  runs[lane_id()] = own;
  firsts[lane_id()] = first;
  if (block_any(at < window && !is_taken && first < sink.left())) return false;

  const auto term = [&](u32 nth) INLINED {
    const i64 holder = span_holding(nth, BLOCK, [&](i64 run) { return firsts[run]; });
    return term_at(runs[holder], runs[holder].shape, nth - firsts[holder], is_signed);
  };
  if (block_any(is_taken && own.shape == Shape::DELTAS)) {
    sink.take_terms(i32(totals), term);
  } else {
    sink.take(i32(totals), [&](u32 nth) INLINED { return term(nth).value; });
  }
  barrier();  // the next window reuses `runs`
  in.at += totals >> 32;
  return true;
}

// Notes where the next varints start, as many as end within a word for each lane, and where the
// last ends. Returns how many there are.
DEVICE int find_varints(Bytes in, u16* starts) {
  const i64 at = 8 * lane_id(), left = in.left() - at;
  u64 ends = left > 0 ? ~load_number<u64>(in.at + at) & HIGH_BITS : 0;
  if (0 < left && left < 8) ends &= (u64(1) << 8 * left) - 1;
  int found;
  int next = block_exclusive_sum(count_ones(ends), found);
  if (lane_id() == 0) starts[0] = 0;
  ROLLED for (; ends; ends &= ends - 1) starts[++next] = u16(at + trailing_zeros(ends) / 8 + 1);
  barrier();
  return found;
}

// Takes `count` varints.
template <class Unsigned, class Sink>
DEVICE bool take_varints(Sink& sink, Bytes& in, i64 count, bool is_signed) {
  Unsigned code;
  const auto decoded = [&](u32) INLINED { return is_signed ? unzigzag(code) : code; };
  if constexpr (BLOCK == 1) {
    for (; count; count--) {
      if (!in.skip(read_varint(in, code))) return false;
      sink.take(1, decoded);
    }
    return true;
  } else {
    bool is_too_long = false;
    SHARED(u16[8 * BLOCK + 1], starts);
    while (count) {
      const i64 taken = smaller(count, find_varints(in, starts));
      if (!taken) return false;
      sink.take(taken, [&](u32 nth) INLINED {
        is_too_long |= read_varint({in.at + starts[nth], in.end}, code) == UNSOUND;
        return decoded(nth);
      });
      in.at += starts[taken];
      count -= taken;
      barrier();  // the next window reuses `starts`
    }
    return !block_any(is_too_long);
  }
}

// Whether the stream is well formed as far as the sink wants it. `is_wide` is for VARINTS.
template <class Sink>
DEVICE bool walk_stream(Sink& sink, Bytes in, Coding coding, bool is_signed, bool is_wide) {
  constexpr i64 VARINTS_BETWEEN_MARKS = 4096;
  while (sink.left() > 0) {
    sink.mark(in.at);
    Run run{};
    if (coding < VARINTS) {
      if (!in.left()) return false;
      run = run_at(in, coding, is_signed);
      if (!is_sound(run, in.left())) return false;
    } else if (coding == VARINTS) {
      run.shape = Shape::LITERALS;
      run.count = i32(smaller(sink.left(), VARINTS_BETWEEN_MARKS));
    } else {
      run.count = i32(sink.left());
      run.base = coding == ONES, run.step = coding == COUNTING;
    }
    // Where a run of literals ends is not in its header, so version 1 has no windows.
    if (BLOCK > 1 && run.count < BLOCK && coding != RLE_V1 && coding < VARINTS) {
      if (!take_window(sink, in, coding, is_signed)) return false;
      continue;
    }
    in.at += run.size;
    if (run.shape != Shape::LITERALS) {
      take_run(sink, run, is_signed);
    } else if (!(is_wide ? take_varints<u128>(sink, in, run.count, is_signed)
                         : take_varints<u64>(sink, in, run.count, is_signed))) {
      return false;
    }
  }
  return true;
}
