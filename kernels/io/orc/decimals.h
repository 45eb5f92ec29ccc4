// Each decimal is stored with a scale of its own, since writers may drop trailing zeros.
#pragma once
#include "io/orc/faults.h"

template <class T>
struct RescaleArgs {
  T* digits;
  const u8* scales;  // none is above `scale`
  i64 count;
  i64 precision, scale;
  u64* faults;
};

template <class T, class Unsigned>
DEVICE void rescale_stored(const RescaleArgs<T>& args) {
  Unsigned limit = 1;
  ROLLED for (i64 digit = 0; digit < args.precision; digit++) limit *= 10;
  const Unsigned tenth = limit / 10;
  bool is_inexact = false;
  FOR_EACH (at, args.count) {
    const T stored = args.digits[at];
    Unsigned magnitude = stored < 0 ? 0 - Unsigned(stored) : Unsigned(stored);
    ROLLED for (i64 scale = args.scales[at]; scale < args.scale; scale++) {
      magnitude = smaller(magnitude, tenth) * 10;
    }
    is_inexact |= magnitude >= limit;
    args.digits[at] = T(stored < 0 ? 0 - magnitude : magnitude);
  }
  report(args.faults, INEXACT_DECIMAL, is_inexact);
}

KERNEL(rescale_narrow_decimals, RescaleArgs<i64>) { rescale_stored<i64, u64>(args); }
KERNEL(rescale_wide_decimals, RescaleArgs<i128>) { rescale_stored<i128, u128>(args); }
