// Reads the short numbers of CSV and JSON, without the general parsers' wide arithmetic.
#pragma once
#include "core/byte_search.h"
#include "expressions/numeric/decimal.h"
#include "expressions/text/parse_floating.h"

DEVICE_TABLE u64 POWERS_OF_TEN[] = {
    u64(TEN_TO<0>),  u64(TEN_TO<1>),  u64(TEN_TO<2>),  u64(TEN_TO<3>),  u64(TEN_TO<4>),
    u64(TEN_TO<5>),  u64(TEN_TO<6>),  u64(TEN_TO<7>),  u64(TEN_TO<8>),  u64(TEN_TO<9>),
    u64(TEN_TO<10>), u64(TEN_TO<11>), u64(TEN_TO<12>), u64(TEN_TO<13>), u64(TEN_TO<14>),
    u64(TEN_TO<15>), u64(TEN_TO<16>), u64(TEN_TO<17>), u64(TEN_TO<18>), u64(TEN_TO<19>)};

// Nearly every number in a file: a sign, and up to 19 digits with perhaps a point among them.
struct PlainNumber {
  bool negative = false, has_point = false;
  u64 digits = 0;  // wraps if there are too many
  i64 count = 0, decimals = 0;

  DEVICE bool is_exact() const { return count > 0 && count <= 19; }

  // Appends the digits at `at`, eight at a time, and gives how many there were.
  DEVICE i64 take_digits(const u8*& at, const u8* end) {
    const u8* const first = at;
    ROLLED for (int found = 8; found == 8 && at < end; at += found) {
      u64 word = leading_bytes(at, end - at) ^ '0' * EACH_BYTE;
      found = trailing_zeros(~bytes_below(word, 10) & TOP_BITS) / 8;
      word = word << (32 - 4 * found) << (32 - 4 * found);
      word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
      word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
      digits = digits * POWERS_OF_TEN[found] + u32(word * 10000 + (word >> 32));
    }
    count += at - first;
    return at - first;
  }

  DEVICE bool read(Str text) {
    const u8 *at = text.data, *const end = at + text.size;
    if (text.size == 0) return false;
    negative = *at == '-';
    at += negative || *at == '+';
    take_digits(at, end);
    has_point = at < end && *at == '.';
    if (has_point) decimals = take_digits(++at, end);
    return at == end && is_exact();
  }

  DEVICE bool to_integer(i32 width, u128& bits) const {
    bits = negative ? 0 - digits : digits;
    return !has_point && digits <= (u64(1) << (8 * width - 1)) - !negative;
  }

  template <class Floating>
  DEVICE Floating to_floating() const {
    constexpr bool IS_DOUBLE = sizeof(Floating) == 8;
    const u64 unit = POWERS_OF_TEN[decimals];
    Floating value;
    if (digits >> (IS_DOUBLE ? 53 : 24) == 0 && (IS_DOUBLE || decimals <= 10)) {
      value = Floating(digits) / Floating(unit);  // both are exact, so it rounds only once
    } else {
      const int shift = 63 + leading_zeros(digits | 1) - leading_zeros(unit);
      const u128 dividend = u128(digits) << shift;
      const u64 quotient = u64(dividend / unit);
      value = nearest_floating<Floating>(quotient, -shift, u128(quotient) * unit != dividend);
    }
    return negative ? -value : value;
  }
};
