// The proleptic Gregorian calendar, and timestamps in a zone whose offset is fixed.
#pragma once
#include "expressions/arithmetic.h"

constexpr i64 MICROS_PER_SECOND = 1000000;
constexpr i64 SECONDS_PER_DAY = 86400;

struct CivilDate {
  i32 year, month, day;
};

// The sums below count years from March, so that a leap day comes last. They start whole cycles
// of 400 years before any date, so that nothing is negative.
constexpr i64 YEARS_BEFORE_ZERO = 400 * i64(500000);
constexpr i64 DAYS_BEFORE_1970 = YEARS_BEFORE_ZERO / 400 * 146097 + 719468;

DEVICE CivilDate civil_date(i32 days) {
  const u64 quarter_days = 4 * u64(days + DAYS_BEFORE_1970) + 3;
  const u32 of_century = u32(quarter_days % 146097) | 3;
  const i32 year = i32(100 * i64(quarter_days / 146097) + of_century / 1461 - YEARS_BEFORE_ZERO);
  const u32 fifth_days = 5 * (of_century % 1461 / 4) + 2;
  const i32 month = fifth_days / 153, day = fifth_days % 153 / 5 + 1;
  return month < 10 ? CivilDate{year, month + 3, day} : CivilDate{year + 1, month - 9, day};
}

DEVICE i64 epoch_day(CivilDate date) {
  const u64 year = date.year + YEARS_BEFORE_ZERO - (date.month < 3);
  const u32 month = date.month < 3 ? date.month + 9 : date.month - 3;
  const i64 march = 365 * year + year / 4 - year / 100 + year / 400;
  return march + (153 * month + 2) / 5 + date.day - 1 - DAYS_BEFORE_1970;
}

// An offset is in seconds east of Greenwich.
DEVICE i32 timestamp_to_date(i64 micros, i64 offset) {
  return i32(floor_divide<SECONDS_PER_DAY>(floor_divide<MICROS_PER_SECOND>(micros) + offset));
}

DEVICE bool date_to_timestamp(i32 days, i64 offset, i64& micros) {
  return multiply_exactly(days * SECONDS_PER_DAY - offset, MICROS_PER_SECOND, micros);
}

DEVICE i64 seconds_to_timestamp(i64 seconds) {
  i64 micros;
  if (multiply_exactly(seconds, MICROS_PER_SECOND, micros)) return micros;
  return seconds < 0 ? SMALLEST_INTEGER<i64> : ~SMALLEST_INTEGER<i64>;
}
