// Between decimals and floating point.
#pragma once
#include "expressions/decimal.h"
#include "expressions/u256.h"

// value / unit, cut to BITS or BITS + 1 bits. The last is set if any that was cut is, so that
// rounding it to fewer bits is rounding the exact quotient.
template <int BITS>
DEVICE_NOINLINE f64 quotient_as_double(i128 value, u128 unit) {
  const u128 magnitude = magnitude_of(value);
  const int shift = BITS + bit_length(unit) - bit_length(magnitude);
  const LongDivision division = shift >= 0 ? long_divide(U256{0, magnitude} << shift, unit)
                                           : long_divide({0, magnitude}, unit << -shift);
  const i64 bits = i64(division.quotient.low) | (division.rest != 0);
  return f64(value < 0 ? -bits : bits) * bit_cast<f64>(u64(1023 - shift) << 52);
}

// One division rounds correctly when both of its operands are exact.
template <int SCALE>
DEVICE f64 decimal_to_double(i128 value) {
  constexpr f64 UNIT = f64(u64(TEN_TO<SCALE / 2>)) * f64(u64(TEN_TO<SCALE - SCALE / 2>));
  if (SCALE <= 22 && has_digits<15>(value)) return f64(i64(value)) / UNIT;
  return quotient_as_double<60>(value, TEN_TO<SCALE>);
}

template <int SCALE>
DEVICE f32 decimal_to_float(i128 value) {
  if (SCALE <= 10 && has_digits<7>(value)) return f32(i32(value)) / f32(i64(TEN_TO<SCALE>));
  return f32(quotient_as_double<50>(value, TEN_TO<SCALE>));
}

// Rounds half up the digits that Java prints for a finite double, to a result of at most 15 digits.
//
// Those digits are the fewest that read back as the double, and of such the nearest. So they lie
// on the same side of a tie as the double does, unless the tie itself reads back as the double.
template <int SCALE>
DEVICE i128 double_to_decimal(f64 value) {
  constexpr f64 UNIT = f64(i64(TEN_TO<SCALE>));
  const f64 magnitude = fabs(value);
  if (magnitude * UNIT > 2e15) return TOO_MANY_DIGITS;
  const i64 below = i64(magnitude * UNIT);
  const f64 tie = f64(2 * below + 1) / (2 * UNIT);
  bool up = magnitude > tie;
  if (magnitude == tie) {
    // The tie ends in 5. The digits that end in 4 are printed if they are at least as near.
    const u64 bits = bit_cast<u64>(magnitude);
    const u128 mantissa = bits << 12 >> 12 | u64(1) << 52;
    up = mantissa * u64(20 * TEN_TO<SCALE>) > u128(20 * below + 9) << (1075 - (bits >> 52));
  }
  return value < 0 ? -(below + up) : below + up;
}
