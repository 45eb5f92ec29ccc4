// Numbers, dates and timestamps as CSV and JSON spell them. False means only that Spark must
// decide.
#pragma once
#include "columnar/type_table.h"
#include "expressions/datetime/parse_pattern.h"
#include "expressions/datetime/parse_timestamp.h"
#include "expressions/text/parse_decimal.h"
#include "expressions/text/plain_number.h"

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

// `number` is all of the text if `is_plain`.
DEVICE bool convert_number(const TypeNode& type, Str text, const PlainNumber& number, bool is_plain,
                           u128& bits) {
  if (type.kind == TypeKind::INTEGER) return is_plain && number.to_integer(type.width, bits);
  if (type.kind == TypeKind::FLOATING) {
    if (!is_plain && type.width == 8) return read_rare_floating<f64>(text, 8, bits);
    if (!is_plain) return read_rare_floating<f32>(text, 4, bits);
    bits = type.width == 8 ? bit_cast<u64>(number.to_floating<f64>())
                           : bit_cast<u32>(number.to_floating<f32>());
    return true;
  }
  const i64 zeros = type.scale - number.decimals, half = type.precision / 2;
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

  DEVICE Str pattern_of(TypeKind kind) const {
    return kind == TypeKind::DATE ? date : kind == TypeKind::TIMESTAMP ? timestamp : timestamp_ntz;
  }
};

// Reads eight bytes such as 23:59:07, which are three pairs of digits and two separators.
DEVICE bool read_three_pairs(const u8* at, u8 separator, i32 (&pairs)[3]) {
  constexpr u64 SEPARATORS = 0x0000010000010000;
  const u64 word = load_number<u64>(at) ^ '0' * (EACH_BYTE - SEPARATORS) ^ separator * SEPARATORS;
  const u64 sums = word * 10 + (word >> 8);
  for (int pair = 0; pair < 3; pair++) pairs[pair] = u8(sums >> 24 * pair);
  return bytes_below(word, 10) == TOP_BITS && !(word & 0xff * SEPARATORS);
}

// Reads ten bytes such as 2024-02-29.
DEVICE bool read_iso_date(const u8* at, i32& days) {
  const u32 thousands = at[0] - '0', hundreds = at[1] - '0';
  i32 pairs[3];
  if (!read_three_pairs(at + 2, '-', pairs) || thousands > 9 || hundreds > 9) return false;
  const i32 year = i32(1000 * thousands + 100 * hundreds) + pairs[0];
  return is_date(year, pairs[1], pairs[2]) && make_date(year, pairs[1], pairs[2], days);
}

// A short cut for the usual form: 2024-02-29T23:59:07, perhaps with a fraction and a Z.
DEVICE bool read_iso_timestamp(Str text, TimestampText& parsed) {
  i32 time[3];
  if (text.size < 19 || (text.data[10] != 'T' && text.data[10] != ' ') ||
      !read_iso_date(text.data, parsed.day) || !read_three_pairs(text.data + 11, ':', time)) {
    return false;
  }
  const u8 *at = text.data + 19, *const end = text.data + text.size;
  PlainNumber fraction;
  if (at < end && *at == '.' && fraction.take_digits(++at, end) > 6) return false;
  parsed.second = 3600 * time[0] + 60 * time[1] + time[2];
  parsed.micros = fraction.digits * POWERS_OF_TEN[6 - fraction.count];
  parsed.has_zone = at < end && *at == 'Z';
  return at + parsed.has_zone == end && time[0] <= 23 && time[1] <= 59 && time[2] <= 59;
}

DEVICE_NOINLINE bool read_time_as(TypeKind kind, const TimeFormats& formats, Str text, i64& time) {
  const bool is_zoned = kind == TypeKind::TIMESTAMP;
  const RuledZone zone(formats.zone);
  if (kind == TypeKind::DATE) {
    i32 days = 0;
    if (formats.date.size) {
      const PatternText parsed = parse_pattern(formats.date, text);
      if (!parsed.matches || !make_date(parsed.year, parsed.month, parsed.day, days)) return false;
    } else if (text.size != 10 || !read_iso_date(text.data, days)) {
      return false;
    }
    time = days;
    return true;
  }
  if (const Str pattern = formats.pattern_of(kind); pattern.size) {
    const PatternText parsed = parse_pattern(pattern, text);
    return parsed.matches && (is_zoned ? parsed.instant(zone, true, time)
                                       : parsed.instant(FixedZone(0), false, time));
  }
  TimestampText parsed;
  if (!read_iso_timestamp(text, parsed)) {
    parsed = {};
    if (!parsed.parse(text, Str{}) || !parsed.has_date) return false;
  }
  if (is_zoned && !parsed.has_zone) return parsed.instant(zone, 0, time);
  return is_zoned == parsed.has_zone && parsed.instant(FixedZone(parsed.offset), 0, time);
}

DEVICE bool is_time(TypeKind kind) {
  return kind >= TypeKind::DATE && kind <= TypeKind::TIMESTAMP_NTZ;
}

// For a number or a time. The value is in the low bytes of `bits`.
DEVICE bool read_scalar(const TypeNode& type, const TimeFormats& formats, Str text, u128& bits) {
  if (!is_time(type.kind)) {
    PlainNumber number;
    const bool is_plain = number.read(text);
    return convert_number(type, text, number, is_plain, bits);
  }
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
