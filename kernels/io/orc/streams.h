// Decodes streams of integers. Where a run starts depends on all the runs before it, so one block
// first walks a stream's headers, to cut it into pieces. Many blocks then decode a piece each.
#pragma once
#include "io/orc/faults.h"
#include "io/orc/walk.h"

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
  i64 offset, size;  // of what is left of the stream, among the expanded bytes
  i64 skip;          // the values there that an earlier job has taken
  i64 highest;
  i64 bias;  // added to each value: where the stripe's dictionary starts among those of the batch
  i64 first_piece;  // a job's last piece is empty, and starts where a later job would go on
};

// Where a piece starts.
struct Place {
  i64 offset;  // from the job's
  i64 skip;
};

struct StreamsArgs {
  const u8* expanded;
  const Target* targets;
  const Job* jobs;
  i64 job_count;
  Place* places;  // zero at first
  i64 piece_count;
  i64 piece_values;
  u64* sums;  // of each job's values; zero at first
  u64* faults;
};

// The sink that notes where pieces start, and looks at no value.
struct Cutter {
  const u8* start;
  i64 position, count;  // the position is negative while values are being skipped
  i64 piece_values;
  Place* next_place;
  i64 next_cut;
  const u8* marked = nullptr;
  i64 marked_position = 0;

  DEVICE i64 left() const { return count - position; }
  DEVICE void mark(const u8* at) { marked = at, marked_position = position; }

  template <class ValueAt>
  DEVICE void take(i64 taken, ValueAt) {
    position += taken;
    ROLLED while (next_cut <= position) {
      if (lane_id() == 0) *next_place = {marked - start, next_cut - marked_position};
      next_place++;
      next_cut = next_cut == count ? UNSOUND : smaller(count, next_cut + piece_values);
    }
  }

  template <class TermAt>
  DEVICE void take_terms(i64 taken, TermAt term) {
    take(taken, term);
  }
};

// The sink that checks and stores values.
struct Decoder {
  u8* values;
  i64 position, count;  // the position is negative while values are being skipped
  int width;
  u64 lowest, span, bias;
  u64 sum = 0;
  bool is_out_of_range = false;

  DEVICE i64 left() const { return count - position; }
  DEVICE void mark(const u8*) {}

  template <class ValueAt>
  DEVICE void take(i64 taken, ValueAt value) {
    const i64 skipped = larger(0, -position);
    FOR_EACH_IN_BLOCK (nth, smaller(taken, left()) - skipped) {
      put(position + skipped + nth, value(u32(skipped + nth)));
    }
    position += taken;
  }

  template <class TermAt>
  DEVICE void take_terms(i64 taken, TermAt term) {
    const i64 wanted = smaller(taken, left());
    const AddTerms add;
    Term earlier{}, total;
    ROLLED for (i64 tile = 0; tile < wanted; tile += BLOCK) {
      const i64 nth = tile + lane_id();
      const Term own = nth < wanted ? term(u32(nth)) : Term{};
      const Term before = add(earlier, block_exclusive_sum(own, total, add));
      if (nth < wanted && position + nth >= 0) put(position + nth, add(before, own).value);
      earlier = add(earlier, total);
    }
    position += taken;
  }

  DEVICE void put(i64 at, u128 value) { reinterpret_cast<u128*>(values)[at] = value; }

  DEVICE void put(i64 at, u64 value) {
    is_out_of_range |= value - lowest > span;
    sum += value;
    value += bias;
    if (width == 4) {
      reinterpret_cast<u32*>(values)[at] = u32(value);
    } else if (width == 1) {
      values[at] = u8(value);
    } else if (width == 8) {
      reinterpret_cast<u64*>(values)[at] = value;
    } else {
      reinterpret_cast<u16*>(values)[at] = u16(value);
    }
  }
};

template <class Sink>
DEVICE void walk_job(const StreamsArgs& args, const Job& job, i64 offset, Sink& sink) {
  const Target& target = args.targets[job.target];
  const u8* const start = args.expanded + job.offset;
  const Bytes in{start + offset, start + job.size};
  const bool is_whole = walk_stream(sink, in, job.coding, target.is_signed, target.width == 16);
  report(args.faults, BAD_RUN, !is_whole && lane_id() == 0);
}

KERNEL(cut_streams, StreamsArgs) {
  for (i64 at = block_id(); at < args.job_count; at += block_count()) {
    const Job job = args.jobs[at];
    Place* const places = args.places + job.first_piece;
    if (lane_id() == 0) places[0] = {0, job.skip};
    Cutter cutter{args.expanded + job.offset, -job.skip,  job.count,
                  args.piece_values,          places + 1, smaller(job.count, args.piece_values)};
    if (job.count) walk_job(args, job, 0, cutter);
  }
}

// Without `cut_streams`, each job must be one piece and skip nothing.
KERNEL(decode_streams, StreamsArgs) {
  const auto first_piece = [&](i64 job) { return args.jobs[job].first_piece; };
  for (i64 piece = block_id(); piece < args.piece_count; piece += block_count()) {
    const i64 at = span_holding(piece, args.job_count, first_piece);
    const Job job = args.jobs[at];
    const i64 before = (piece - job.first_piece) * args.piece_values;
    if (before >= job.count) continue;
    const Target target = args.targets[job.target];
    const Place place = args.places[piece];
    Decoder decoder{target.values + (job.first + before) * target.width,
                    -place.skip,
                    smaller(job.count - before, args.piece_values),
                    int(target.width),
                    u64(target.lowest),
                    u64(job.highest) - u64(target.lowest),
                    u64(job.bias)};
    walk_job(args, job, place.offset, decoder);
    report(args.faults, OUT_OF_RANGE, decoder.is_out_of_range);
    const u64 sum = block_sum(decoder.sum);
    if (lane_id() == 0) atomic_add(args.sums + at, sum);
  }
}
