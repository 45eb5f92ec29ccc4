// Decodes streams of integers, each by one block. The lanes share the values of a long run. Short
// runs are parsed by a lane each, a window at a time, and the lanes then share all their values.
#pragma once
#include "core/spans.h"
#include "io/orc/faults.h"
#include "io/orc/runs.h"
#include "io/records.h"

// An array that the same stream of each of a batch's stripes fills a part of.
struct Target {
  u8* values;
  i64 width;  // 1, 2, 4 or 8 bytes, and for VARINTS 8 or 16
  i64 is_signed;
  i64 lowest;
};

struct Job {
  i64 target;
  i64 first, count;  // of the target's values
  Coding coding;
  i64 offset, size;  // of the stream, among the expanded bytes
  i64 highest;
  i64 bias;  // added to each value: where the stripe's dictionary starts among those of the batch
};

// Checks and stores the values that one lane decodes.
struct Sink {
  u8* next;  // the place of the first value that the block has not finished
  i64 left;
  int width;
  bool is_signed;
  u64 lowest, span, bias;
  u64 sum = 0;
  bool is_out_of_range = false;

  DEVICE void put(i64 nth, u64 value) {
    is_out_of_range |= value - lowest > span;
    sum += value;
    value += bias;
    if (width == 4) {
      reinterpret_cast<u32*>(next)[nth] = u32(value);
    } else if (width == 1) {
      next[nth] = u8(value);
    } else if (width == 8) {
      reinterpret_cast<u64*>(next)[nth] = value;
    } else {
      reinterpret_cast<u16*>(next)[nth] = u16(value);
    }
  }

  DEVICE void put(i64 nth, u128 value) { reinterpret_cast<u128*>(next)[nth] = value; }

  DEVICE void advance(i64 count) { next += count * width, left -= count; }
};

// Puts the next `count` values, or as many as the sink still wants.
template <class TermAt>
DEVICE void put_terms(Sink& sink, i64 count, bool has_deltas, TermAt term) {
  count = smaller(count, sink.left);
  if (has_deltas) {
    const AddTerms add;
    Term earlier{}, total;
    ROLLED for (i64 tile = 0; tile < count; tile += BLOCK) {
      const i64 nth = tile + lane_id();
      const Term own = nth < count ? term(u32(nth)) : Term{};
      const Term before = block_exclusive_sum(own, total, add);
      if (nth < count) sink.put(nth, add(add(earlier, before), own).value);
      earlier = add(earlier, total);
    }
  } else {
    FOR_EACH_IN_BLOCK (nth, count) sink.put(nth, term(u32(nth)).value);
  }
  sink.advance(count);
}

DEVICE void put_run(Sink& sink, const Run& run) {
  const auto put_as = [&](Shape shape) INLINED {
    put_terms(sink, run.count, shape == Shape::DELTAS,
              [&](u32 nth) INLINED { return term_at(run, shape, nth, sink.is_signed); });
  };
  // The usual shapes each get a loop that has no branch on the shape.
  if (run.shape == Shape::PACKED) return put_as(Shape::PACKED);
  if (run.shape == Shape::LINEAR) return put_as(Shape::LINEAR);
  put_as(run.shape);
}

// Decodes the next runs, up to one for each lane.
DEVICE bool put_window(Sink& sink, Bytes& in, Coding coding) {
  const auto run_from = [&](int at) { return run_at({in.at + at, in.end}, coding, sink.is_signed); };
  const int window = int(smaller(WINDOW_BYTES, in.left()));
  const int at = start_of_record(window, [&](int from) { return run_from(from).size; });
  const Run own = run_from(smaller(at, window - 1));
  const bool is_taken = at < window && is_sound(own, in.left() - at);

  // One sum gives both totals: that of bytes in its upper half.
  u64 totals;
  const i32 first = i32(block_exclusive_sum<u64>(is_taken ? own.size << 32 | own.count : 0, totals));
  SHARED(Run[BLOCK], runs);
  SHARED(i32[BLOCK], firsts);
  runs[lane_id()] = own;
  firsts[lane_id()] = first;
  if (block_any(at < window && !is_taken && first < sink.left)) return false;

  put_terms(sink, i32(totals), block_any(is_taken && own.shape == Shape::DELTAS), [&](u32 nth) {
    const i64 holder = span_holding(nth, BLOCK, [&](i64 run) { return firsts[run]; });
    return term_at(runs[holder], runs[holder].shape, nth - firsts[holder], sink.is_signed);
  });
  barrier();  // the next window reuses `runs`
  in.at += totals >> 32;
  return true;
}

// Moves past `count` varints, and puts as many as the sink still wants.
template <class Unsigned>
DEVICE bool put_varints(Sink& sink, Bytes& in, i64 count) {
  while (count) {
    if (!in.left()) return false;
    Unsigned value;
    const auto read = [&](int at) INLINED { return read_varint({in.at + at, in.end}, value); };
    const int window = int(smaller(WINDOW_BYTES, in.left()));
    const int at = BLOCK == 1 ? 0 : start_of_record(window, read);
    const bool is_taken = at < window && lane_id() < count;
    const i64 size = read(smaller(at, window - 1));
    if (block_any(is_taken && size > in.left() - at)) return false;
    if (is_taken && lane_id() < sink.left) {
      sink.put(lane_id(), sink.is_signed ? unzigzag(value) : value);
    }
    const u64 totals = block_sum<u64>(is_taken ? size << 32 | 1 : 0);
    in.at += totals >> 32;
    count -= u32(totals);
    sink.advance(smaller(i64(u32(totals)), sink.left));
  }
  return true;
}

DEVICE bool decode_stream(Sink& sink, Bytes in, Coding coding) {
  if (coding == VARINTS && sink.width == 16) return put_varints<u128>(sink, in, sink.left);
  while (sink.left) {
    Run run{};
    if (coding < VARINTS) {
      if (!in.left()) return false;
      run = run_at(in, coding, sink.is_signed);
      if (!is_sound(run, in.left())) return false;
    } else {
      run.count = i32(sink.left);
      run.shape = coding == VARINTS ? Shape::LITERALS : Shape::LINEAR;
      run.base = coding == ONES, run.step = coding == COUNTING;
    }
    // Where a run of literals ends is not in its header, so version 1 has no windows.
    if (BLOCK > 1 && run.count < BLOCK && coding != RLE_V1 && coding < VARINTS) {
      if (!put_window(sink, in, coding)) return false;
      continue;
    }
    in.at += run.size;
    if (run.shape != Shape::LITERALS) {
      put_run(sink, run);
    } else if (!put_varints<u64>(sink, in, run.count)) {
      return false;
    }
  }
  return true;
}

struct DecodeStreamsArgs {
  const u8* expanded;
  const Target* targets;
  const Job* jobs;
  i64 count;
  u64* sums;  // of each job's values
  u64* faults;
};

KERNEL(decode_streams, DecodeStreamsArgs) {
  for (i64 at = block_id(); at < args.count; at += block_count()) {
    const Job job = args.jobs[at];
    const Target target = args.targets[job.target];
    const u64 lowest = target.lowest;
    Sink sink{target.values + job.first * target.width,
              job.count,
              int(target.width),
              target.is_signed != 0,
              lowest,
              job.highest - lowest,
              u64(job.bias)};
    const u8* const start = args.expanded + job.offset;
    const bool is_whole = decode_stream(sink, {start, start + job.size}, job.coding);
    report(args.faults, BAD_RUN, !is_whole && lane_id() == 0);
    report(args.faults, OUT_OF_RANGE, sink.is_out_of_range);
    const u64 sum = block_sum(sink.sum);
    if (lane_id() == 0) args.sums[at] = sum;
  }
}
