// Steps that a block takes as one: every lane of the block calls each of these together.
//
// They order only their own scratch memory. To pass other data between lanes, add a barrier.
#pragma once
#include "prelude.h"

constexpr int WAVES_IN_BLOCK = BLOCK / WAVE;

struct Span {
  i64 begin, end;
};

// This block's contiguous share of `count` items. Shares are in block order.
DEVICE Span block_span(i64 count) {
  const i64 share = (count + block_count() - 1) / block_count();
  const i64 begin = smaller(count, block_id() * share);
  return {begin, smaller(count, begin + share)};
}

// The sum of `value` over this lane and the lanes before it in its wave.
template <class T>
DEVICE T wave_inclusive_sum(T value) {
  for (int distance = 1; distance < WAVE; distance *= 2) {
    const T earlier = wave_shuffle(value, wave_lane() - distance);
    if (wave_lane() >= distance) value = earlier + value;
  }
  return value;
}

// The sum over the waves before this one. Only the last lane of a wave needs to know `of_wave`.
template <class T>
DEVICE T sum_of_earlier_waves(T of_wave, T& total) {
  SHARED(T[WAVES_IN_BLOCK], sums);
  if (wave_lane() == WAVE - 1) sums[wave_id()] = of_wave;
  barrier();
  T earlier{};
  total = sums[0];
  for (int wave = 1; wave < WAVES_IN_BLOCK; wave++) {
    if (wave == wave_id()) earlier = total;
    total = total + sums[wave];
  }
  barrier();  // the next call reuses `sums`
  return earlier;
}

// The sum of `value` over the lanes before this one. Every lane gets the same `total`.
template <class T>
DEVICE T block_exclusive_sum(Same<T> value, T& total) {
  if constexpr (BLOCK == 1) {
    total = value;
    return T{};
  } else {
    const T inclusive = wave_inclusive_sum(value);
    const T previous = wave_shuffle(inclusive, wave_lane() - 1);
    const T earlier = sum_of_earlier_waves(inclusive, total);
    return wave_lane() == 0 ? earlier : T(earlier + previous);
  }
}

template <class T>
DEVICE T block_sum(T value) {
  if constexpr (BLOCK > 1) sum_of_earlier_waves(wave_inclusive_sum(value), value);
  return value;
}

// The `value` of lane 0.
template <class T>
DEVICE T block_broadcast(T value) {
  if constexpr (BLOCK > 1) {
    SHARED(T, first);
    if (lane_id() == 0) first = value;
    barrier();
    value = first;
    barrier();  // the next call reuses `first`
  }
  return value;
}

DEVICE bool block_any(bool vote) {
  if constexpr (BLOCK == 1) return vote;
  int waves;
  sum_of_earlier_waves(int(wave_ballot(vote) != 0), waves);
  return waves != 0;
}

// Where this lane writes, if it keeps its item, so that kept items stay in lane order.
// Each lane holds its own copy of `cursor`, and all of them advance past the kept items.
DEVICE i64 block_append(bool keep, i64& cursor) {
  i64 position = cursor;
  int kept = keep;
  if constexpr (BLOCK > 1) {
    const u64 votes = wave_ballot(keep);
    position += sum_of_earlier_waves(count_ones(votes), kept);
    position += count_ones(votes & ((u64(1) << wave_lane()) - 1));
  }
  cursor += kept;
  return position;
}

// Copies between ranges that do not overlap. Each lane does a part, so a barrier must follow
// before any lane reads the result.
DEVICE void block_copy(void* to, const void* from, i64 size) {
  if constexpr (BLOCK == 1) return copy_bytes(to, from, size);
  u8* target = static_cast<u8*>(to);
  const u8* source = static_cast<const u8*>(from);
  const bool aligned = (u64(target) | u64(source)) % 8 == 0;
  const i64 words = aligned ? size / 8 : 0;
  for (i64 at = lane_id(); at < words; at += BLOCK) {
    static_cast<u64*>(to)[at] = static_cast<const u64*>(from)[at];
  }
  for (i64 at = words * 8 + lane_id(); at < size; at += BLOCK) target[at] = source[at];
}
