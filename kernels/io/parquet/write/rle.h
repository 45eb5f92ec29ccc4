// The RLE and bit-packed hybrid, for levels and dictionary codes.
//
// Numbers are packed in groups of eight. As in Spark's writer, a run starts at the first edge of a
// group from which eight numbers are equal, and goes on for as long as they stay so.
#pragma once
#include "core/spans.h"
#include "io/parquet/write/bit_packing.h"

// Eight or more equal numbers, and the packed numbers that come before them.
struct LongRun {
  i32 begin, end;
  i32 packed_begin;   // the first of the packed numbers
  i32 packed_at;      // where their bytes go
  i32 packed_before;  // the packed bytes of all earlier runs
};

// Lists the runs, and then an empty one for the numbers after the last. Returns how many in all.
template <class T>
DEVICE i64 list_long_runs(const T* numbers, i32 count, LongRun* runs) {
  i64 found = 0;
  if constexpr (BLOCK == 1) {
    for (i32 at = 1, length = 1; at < count; at++) {
      length = length * (numbers[at] == numbers[at - 1]) + 1;
      if (length < 8) continue;
      runs[found].begin = at - 7;
      while (at + 1 < count && numbers[at + 1] == numbers[at]) at++;
      runs[found++].end = at + 1;
    }
  } else {
    i64 ended = 0;
    for (i32 tile = 0; tile + 8 <= count; tile += BLOCK) {
      const i32 at = tile + lane_id();
      bool is_even = at + 8 <= count;
      const T number = is_even ? numbers[at] : 0;
      for (int next = 1; is_even && next < 8; next++) is_even = numbers[at + next] == number;
      const bool begins = is_even && (at == 0 || numbers[at - 1] != number);
      const bool ends = is_even && (at + 8 == count || numbers[at + 8] != number);
      const i64 nth_begin = block_append(begins, found), nth_end = block_append(ends, ended);
      if (begins) runs[nth_begin].begin = at;
      if (ends) runs[nth_end].end = at + 8;
    }
  }
  if (lane_id() == 0) runs[found].begin = runs[found].end = count;
  barrier();
  return found + 1;
}

// Groups start where the last run ended, so their edges lie at some "phase" from 0 to 7.
DEVICE i32 first_edge(i32 begin, u32 phase) { return begin + ((phase - u32(begin)) & 7); }

// What some runs do to each of the eight phases, as four bits to flip. Since these compose, a
// prefix sum tells every lane the phase at its run.
struct PhaseChange {
  u32 flips;

  DEVICE u32 after(u32 phase) const { return phase ^ (flips >> 4 * phase & 7); }

  DEVICE static PhaseChange of(i32 begin, i32 end) {
    u32 flips = 0;
    for (u32 phase = 0; phase < 8; phase++) {
      if (end - first_edge(begin, phase) >= 8) flips |= (phase ^ (end & 7)) << 4 * phase;
    }
    return {flips};
  }

  DEVICE PhaseChange operator+(PhaseChange later) const {
    u32 both = 0;
    for (u32 phase = 0; phase < 8; phase++) {
      both |= (phase ^ later.after(after(phase))) << 4 * phase;
    }
    return {both};
  }
};

struct Largest {
  DEVICE i32 operator()(i32 left, i32 right) const { return larger(left, right); }
};

// The block writes the numbers, and returns their size. `runs` has room for `count / 8 + 1`.
template <class T>
DEVICE i64 put_hybrid(u8* out, const T* numbers, i32 count, i32 bits, LongRun* runs) {
  const i64 run_count = list_long_runs(numbers, count, runs);
  const i32 value_size = (bits + 7) / 8;
  i32 done = 0, size = 0, packed_size = 0;
  for (i64 tile = 0; tile < run_count; tile += BLOCK) {
    const i64 nth = tile + lane_id();
    const LongRun run = nth < run_count ? runs[nth] : LongRun{};
    u32 phase = done & 7;
    if constexpr (BLOCK > 1) {
      PhaseChange all;
      phase = block_exclusive_sum(PhaseChange::of(run.begin, run.end), all).after(phase);
    }
    const i32 edge = first_edge(run.begin, phase);
    const bool repeats = run.end - edge >= 8;
    i32 last_end, all_bytes, all_packed;
    const i32 from = larger(done, block_exclusive_sum(repeats ? run.end : 0, last_end, Largest{}));
    const i32 groups = repeats || nth == run_count - 1 ? (edge - from) / 8 : 0;
    const u32 packed_header = 2 * u32(groups) + 1, run_header = 2 * u32(run.end - edge);
    const i32 header_size = groups ? i32(varint_size(packed_header)) : 0, packed = groups * bits;
    const i32 run_size = repeats ? i32(varint_size(run_header)) + value_size : 0;
    const i32 at = size + block_exclusive_sum(header_size + packed + run_size, all_bytes);
    const i32 packed_before = packed_size + block_exclusive_sum(packed, all_packed);
    if (groups) put_varint(out + at, packed_header);
    if (repeats) {
      u8* const value = put_varint(out + at + header_size + packed, run_header);
      for (int byte = 0; byte < value_size; byte++) value[byte] = u8(numbers[edge] >> 8 * byte);
    }
    if constexpr (BLOCK == 1) {
      const i32 present = smaller(8 * groups, count - from);
      pack_serially(out + at + header_size, packed, numbers + from, present, bits);
    } else if (nth < run_count) {
      runs[nth] = {run.begin, run.end, from, at + header_size, packed_before};
    }
    done = larger(done, last_end), size += all_bytes, packed_size += all_packed;
  }
  if constexpr (BLOCK > 1) {
    barrier();
    const auto packed_before = [&](i64 nth) { return runs[nth].packed_before; };
    FOR_EACH_IN_BLOCK (byte, packed_size) {
      const LongRun& run = runs[span_holding(byte, run_count, packed_before)];
      const i32 within = i32(byte) - run.packed_before, from = run.packed_begin;
      out[run.packed_at + within] = packed_byte(numbers + from, count - from, bits, within);
    }
    barrier();  // the next call reuses `runs`
  }
  return size;
}
