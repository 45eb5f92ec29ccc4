// Numbers, dates and timestamps as CSV and JSON spell them. False means only that Spark must
// decide.
#pragma once
#include "columnar/type_table.h"
#include "expressions/datetime/parse_pattern.h"
#include "expressions/datetime/parse_timestamp.h"
#include "expressions/text/parse_decimal.h"
#include "expressions/text/parse_floating.h"

DEVICE_TABLE u64 POWERS_OF_TEN[] = {
    u64(TEN_TO<0>),  u64(TEN_TO<1>),  u64(TEN_TO<2>),  u64(TEN_TO<3>),  u64(TEN_TO<4>),
    u64(TEN_TO<5>),  u64(TEN_TO<6>),  u64(TEN_TO<7>),  u64(TEN_TO<8>),  u64(TEN_TO<9>),
    u64(TEN_TO<10>), u64(TEN_TO<11>), u64(TEN_TO<12>), u64(TEN_TO<13>), u64(TEN_TO<14>),
    u64(TEN_TO<15>), u64(TEN_TO<16>), u64(TEN_TO<17>), u64(TEN_TO<18>), u64(TEN_TO<19>)};

// Nearly every number in a file: a sign, and up to 19 digits with perhaps a point among them.
struct PlainNumber {
  bool negative = false, has_point = false;
  u64 digits = 0;
  int decimals = 0;

  DEVICE bool read(Str text) {
    const u8 *at = text.data, *const end = at + text.size, *point = end;
    if (text.size == 0 || text.size > 21) return false;
    negative = *at == '-';
    at += negative || *at == '+';
    const u8* const first = at;
    ROLLED for (; at < end; at++) {
      const u32 digit = *at - '0';
      if (digit <= 9) {
        digits = digits * 10 + digit;
      } else if (*at == '.' && point == end) {
        point = at;
      } else {
        return false;
      }
    }
    has_point = point < end;
    decimals = int(end - point) - has_point;
    const i64 count = end - first - has_point;
    return count > 0 && count <= 19;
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

DEVICE u128 floating_bits(f64 value, i32 width) {
  return width == 8 ? bit_cast<u64>(value) : bit_cast<u32>(f32(value));
}

template <class Floating>
DEVICE_NOINLINE bool read_rare_floating(Str text, i32 width, u128& bits) {
  NumberReader reader(text);
  const bool negative = reader.take_sign();
  Floating value = 0;
  if (!read_decimal_floating(reader, value) || !reader.done()) return false;
  bits = floating_bits(negative ? -value : value, width);
  return true;
}

// Java accepts no spaces here, and a long exponent can make it fail.
DEVICE_NOINLINE bool read_rare_decimal(Str text, i32 scale, i128& value) {
  for (i64 at = 0; at < text.size; at++) {
    const u8 byte = text.data[at];
    if (byte <= ' ' || byte >= 0x80 || ((byte | 32) == 'e' && text.size - at > 4)) return false;
  }
  return text.size <= 80 && parse_decimal(text, scale, Str{}, value);
}

DEVICE bool read_number_as(const TypeNode& type, Str text, u128& bits) {
  PlainNumber number;
  const bool is_plain = number.read(text);
  if (type.kind == TypeKind::INTEGER) return is_plain && number.to_integer(type.width, bits);
  if (type.kind == TypeKind::FLOATING) {
    if (!is_plain && type.width == 8) return read_rare_floating<f64>(text, 8, bits);
    if (!is_plain) return read_rare_floating<f32>(text, 4, bits);
    bits = type.width == 8 ? bit_cast<u64>(number.to_floating<f64>())
                           : bit_cast<u32>(number.to_floating<f32>());
    return true;
  }
  const i32 zeros = type.scale - number.decimals, half = type.precision / 2;
  i128 value = 0;
  if (is_plain && zeros >= 0 && zeros <= 18) {
    value = i128(u128(number.digits) * POWERS_OF_TEN[zeros]);
    if (number.negative) value = -value;
  } else if (!read_rare_decimal(text, type.scale, value)) {
    return false;
  }
  bits = value;
  return magnitude_of(value) < u128(POWERS_OF_TEN[half]) * POWERS_OF_TEN[type.precision - half];
}

// An empty pattern stands for Spark's default, which is ISO 8601 and more.
struct TimeFormats {
  Str date, timestamp, timestamp_ntz;
  const u8* zone;
};

DEVICE bool read_iso_date(Str text, i32& days) {
  TimeReader reader(text);
  i64 year, month, day;
  return reader.field(4, 4, year) && reader.take('-') && reader.field(2, 2, month) &&
         reader.take('-') && reader.field(2, 2, day) && reader.done() &&
         is_date(year, month, day) && make_date(year, month, day, days);
}

DEVICE_NOINLINE bool read_time_as(TypeKind kind, const TimeFormats& formats, Str text, i64& time) {
  const bool is_zoned = kind == TypeKind::TIMESTAMP;
  const RuledZone zone(formats.zone);
  if (kind == TypeKind::DATE) {
    i32 days = 0;
    if (formats.date.size) {
      const PatternText parsed = parse_pattern(formats.date, text);
      if (!parsed.matches || !make_date(parsed.year, parsed.month, parsed.day, days)) return false;
    } else if (!read_iso_date(text, days)) {
      return false;
    }
    time = days;
    return true;
  }
  if (const Str pattern = is_zoned ? formats.timestamp : formats.timestamp_ntz; pattern.size) {
    const PatternText parsed = parse_pattern(pattern, text);
    return parsed.matches && (is_zoned ? parsed.instant(zone, true, time)
                                       : parsed.instant(FixedZone(0), false, time));
  }
  TimestampText parsed;
  if (!parsed.parse(text, Str{}) || !parsed.has_date) return false;
  if (is_zoned && !parsed.has_zone) return parsed.instant(zone, 0, time);
  return is_zoned == parsed.has_zone && parsed.instant(FixedZone(parsed.offset), 0, time);
}

DEVICE bool is_time(TypeKind kind) {
  return kind >= TypeKind::DATE && kind <= TypeKind::TIMESTAMP_NTZ;
}

// For a number or a time. The value is in the low bytes of `bits`.
DEVICE bool read_scalar(const TypeNode& type, const TimeFormats& formats, Str text, u128& bits) {
  if (!is_time(type.kind)) return read_number_as(type, text, bits);
  i64 time = 0;
  const bool is_read = read_time_as(type.kind, formats, text, time);
  bits = u64(time);
  return is_read;
}

// Such a value as a part of a nested one.
DEVICE void store_low_bytes(u8* to, u128 bits, i32 width) {
  if (width >= 8) store_unaligned(to, u64(bits));
  if (width == 16) store_unaligned(to + 8, u64(bits >> 64));
  if (width == 4) store_unaligned(to, u32(bits));
  for (i32 at = 0; at < width % 4; at++) to[at] = u8(u32(bits) >> 8 * at);
}
