// Looks through a column for the values that Spark's reader may change or wrongly skip.
#pragma once
#include "core/spans.h"
#include "core/unaligned.h"
#include "io/orc/faults.h"

// Floats come as the integers that have their bits.
struct StoredBits {
  const u8* values;
  i64 width;  // 4 or 8
  i64 count;

  DEVICE i64 operator[](i64 at) const {
    return width == 4 ? load_number<i32>(values + 4 * at) : load_number<i64>(values + 8 * at);
  }
};

struct FindSuspectsArgs {
  StoredBits bits;
  const i64* ranges;  // the lowest and the highest value of each
  i64 range_count;
  u64* faults;
};

KERNEL(find_suspects, FindSuspectsArgs) {
  bool is_found = false;
  FOR_EACH (at, args.bits.count) {
    const i64 value = args.bits[at];
    for (i64 range = 0; range < args.range_count; range++) {
      is_found |= (args.ranges[2 * range] <= value) & (value <= args.ranges[2 * range + 1]);
    }
  }
  report(args.faults, MISJUDGED, is_found);
}

struct FindMixedZerosArgs {
  StoredBits bits;
  const i64* firsts;  // where each stripe's values start, and where the last stripe's end
  i64 stripes;
  i64 least_batch;  // only the last batch of a stripe has fewer values
  u64* faults;
};

// If all the floats of one of its batches are equal, ORC's reader keeps only the first. To it 0.0
// equals -0.0, so zeros of both signs in a row that could fill a batch may lose their signs.
KERNEL(find_mixed_zeros, FindMixedZerosArgs) {
  const StoredBits bits = args.bits;
  const i64 minus_zero = i64(~u64(0) << (8 * bits.width - 1));
  const auto is_zero = [&](i64 at) { return !(bits[at] & ~minus_zero); };
  FOR_EACH (at, bits.count - 1) {
    if ((bits[at] ^ bits[at + 1]) != minus_zero || !is_zero(at)) continue;
    const i64 stripe = span_holding(at, args.stripes, [&](i64 nth) { return args.firsts[nth]; });
    const i64 stripe_end = args.firsts[stripe + 1];
    i64 first = at, end = at + 1;
    while (end - first < args.least_batch && end < stripe_end && is_zero(end)) end++;
    while (end - first < args.least_batch && first > 0 && is_zero(first - 1)) first--;
    const bool ends_stripe = end == stripe_end && end > at + 1;
    report(args.faults, MIXED_ZEROS, end - first >= args.least_batch || ends_stripe);
  }
}
