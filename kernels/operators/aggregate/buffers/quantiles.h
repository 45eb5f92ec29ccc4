// The buffer of approx_percentile: a Greenwald-Khanna summary, with Spark's choices and bytes.
// Big-endian: an i32 that Spark alone uses, the f64 error, the i64 count of values, the i32 count
// of samples, and then the samples.
#pragma once
#include "core/big_endian.h"
#include "operators/aggregate/buffers/heap_sort.h"
#include "operators/aggregate/buffers/unsafe_writer.h"

struct Sample {
  f64 value;
  i64 weight;  // how many values it stands for
  i64 doubt;   // how much higher its rank may be
};

struct StoredSummary {
  static constexpr i64 ERROR = 4, COUNT = 12, SIZE = 20, SAMPLES = 24;
  Str bytes;

  DEVICE f64 error() const { return bit_cast<f64>(word(ERROR)); }
  DEVICE i64 count() const { return word(COUNT); }
  DEVICE i64 size() const { return swap_bytes(load_unaligned<u32>(bytes.data + SIZE)); }

  DEVICE Sample operator[](i64 index) const {
    const i64 at = SAMPLES + index * sizeof(Sample);
    return {bit_cast<f64>(word(at)), word(at + 8), word(at + 16)};
  }

  DEVICE_NOINLINE f64 percentile(f64 share) const {
    const i64 last = size() - 1;
    if (last < 0) return 0;
    if (share <= error()) return (*this)[0].value;
    if (share >= 1 - error()) return (*this)[last].value;
    i64 widest = 0;
    for (i64 at = 0; at <= last; at++) {
      widest = larger(widest, (*this)[at].weight + (*this)[at].doubt);
    }
    const i64 wanted = i64(ceil(share * f64(count()))), slack = widest / 2;
    for (i64 at = 0, rank = 0;; at++) {
      const Sample sample = (*this)[at];
      rank += sample.weight;
      const bool is_near = rank + sample.doubt - slack <= wanted && wanted <= rank + slack;
      if (is_near || at == last) return sample.value;
    }
  }

 private:
  DEVICE i64 word(i64 at) const { return swap_bytes(load_unaligned<u64>(bytes.data + at)); }
};

// One lane either adds values or merges other summaries, and then seals it.
struct Summary {
  f64 error;
  Sample* samples = nullptr;
  i64 size = 0;
  i64 count = 0;

  DEVICE static i64 entries_in(Str buffer) { return StoredSummary{buffer}.size(); }

  DEVICE bool reserve(Arena arena, i64 capacity) {
    samples = allocate_aligned<Sample>(arena, capacity);
    return samples;
  }

  template <class T>
  DEVICE void add(T value) {
    samples[size++] = {f64(value), 1, 0};
  }

  DEVICE_NOINLINE void seal() {
    if (count) return;  // merging has compressed it
    heap_sort(samples, size, [](const Sample& a, const Sample& b) {
      const bool is_minus_zero = bit_cast<u64>(a.value) == u64(1) << 63;
      return less(a.value, b.value) || (is_minus_zero && bit_cast<u64>(b.value) == 0);
    });
    for (i64 at = 1; at < size - 1; at++) samples[at].doubt = doubt_among(at + 1);
    count = size;
    compress();
  }

  DEVICE_NOINLINE void merge(Str buffer) {
    const StoredSummary other{buffer};
    if (!other.count()) return;
    // Ours move to the end, so that the merged ones never overtake them.
    const i64 theirs = other.size(), end = size + theirs;
    for (i64 at = size - 1; at >= 0; at--) samples[at + theirs] = samples[at];
    for (i64 at = 0, own = theirs, next = 0; at < end; at++) {
      const bool interleaves = own < end && next < theirs;
      if (interleaves ? samples[own].value < other[next].value : own < end) {
        samples[at] = samples[own++];
        if (interleaves && next > 0) samples[at].doubt += doubt_among(other.count());
      } else {
        samples[at] = other[next++];
        if (interleaves && own > theirs) samples[at].doubt += doubt_among(count);
      }
    }
    const bool was_empty = !count;
    size = end;
    count += other.count();
    if (!was_empty) compress();
  }

  DEVICE void write(UnsafeWriter& writer) const {
    constexpr u32 SPARKS_THRESHOLD = 10000;
    const auto put = [&](auto word) {
      writer.put(writer.size, swap_bytes(word));
      writer.size += sizeof(word);
    };
    put(SPARKS_THRESHOLD), put(bit_cast<u64>(error)), put(u64(count)), put(u32(size));
    for (const Sample* each = samples; each < samples + size; each++) {
      put(bit_cast<u64>(each->value)), put(u64(each->weight)), put(u64(each->doubt));
    }
  }

 private:
  DEVICE i64 doubt_among(i64 values) const { return i64(2 * error * f64(values)); }

  // From the top, a sample absorbs those below it for as long as the error allows.
  DEVICE void compress() {
    if (size < 2) return;
    const f64 most = 2 * error * f64(count);
    i64 lowest = size - 1;
    for (i64 at = size - 2; at >= 1; at--) {
      if (f64(samples[at].weight + samples[lowest].weight + samples[lowest].doubt) < most) {
        samples[lowest].weight += samples[at].weight;
      } else {
        samples[--lowest] = samples[at];
      }
    }
    // Spark loses the smallest sample where a NaN makes this false.
    i64 kept = samples[0].value <= samples[lowest].value;
    while (lowest < size) samples[kept++] = samples[lowest++];
    size = kept;
  }
};
