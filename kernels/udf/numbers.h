// Converts and rounds numbers, and the exact functions of Python's `math`.
#pragma once
#include "expressions/text/parse_floating.h"
#include "udf/arithmetic.h"

DEVICE Py py_whole(Python& py, f64 number) {
  return fabs(number) < 9e18 ? py_int(i64(number)) : py.refuse();
}

#define PY_ROUNDING(name, function)                                                  \
  DEVICE Py name(Python& py, Py value) {                                             \
    if (value.is_integer()) return py_int(value.integer());                          \
    return value.is_number() ? py_whole(py, function(value.number())) : py.refuse(); \
  }
PY_ROUNDING(py_floor, floor)
PY_ROUNDING(py_ceil, ceil)
PY_ROUNDING(py_trunc, trunc)
PY_ROUNDING(py_round_to_int, rint)

DEVICE f64 number_of(Python& py, Py value) {
  return py.require(value.is_number()) ? value.number() : 0;
}

DEVICE Py py_sqrt(Python& py, Py value) {
  return number_of(py, value) < 0 ? py.refuse() : py_float(sqrt(number_of(py, value)));
}
DEVICE Py py_fabs(Python& py, Py value) { return py_float(fabs(number_of(py, value))); }
DEVICE Py py_isfinite(Python& py, Py value) { return py_bool(is_finite(number_of(py, value))); }
DEVICE Py py_isinf(Python& py, Py value) {
  return py_bool(fabs(number_of(py, value)) == infinite_double());
}
DEVICE Py py_isnan(Python& py, Py value) {
  return py_bool(number_of(py, value) != number_of(py, value));
}

DEVICE u64 power_of_ten(i64 exponent) {
  u64 power = 1;
  for (; exponent > 0; exponent--) power *= 10;
  return power;
}

// The magnitude times 10^places, rounded exactly, with ties to even.
DEVICE_NOINLINE u64 scaled_magnitude(Python& py, f64 number, i64 places) {
  if (!py.require(u64(places) <= 15 && fabs(number) * f64(power_of_ten(places)) < 4e15)) return 0;
  const u64 bits = bit_cast<u64>(fabs(number));
  const int shift = 1075 - int(bits >> 52);
  if (shift > 120) return 0;
  const u128 scaled = u128(bits << 12 >> 12 | u64(1) << 52) * power_of_ten(places);
  const u128 whole = scaled >> shift, rest = scaled - (whole << shift);
  return u64(whole) + (rest + (whole & 1) > u128(1) << (shift - 1));
}

DEVICE_NOINLINE Py py_round(Python& py, Py value, Py places) {
  if (places.is_missing()) return py_round_to_int(py, value);
  if (!places.is_integer() || !value.is_number()) return py.refuse();
  if (value.is_integer() && places.integer() >= 0) return py_int(value.integer());
  if (value.is_integer() && places.integer() >= -15 && fits_a_float(value)) {
    const i64 unit = power_of_ten(-places.integer());
    const i64 below = py_floor_divide(py, value, py_int(unit)).integer();
    return py_int((below + (2 * (value.integer() - below * unit) + (below & 1) > unit)) * unit);
  }
  const u64 scaled = scaled_magnitude(py, value.number(), places.integer());
  if (py.is_refused) return py_none();
  return py_float(with_sign_of(value.number(), f64(scaled) / f64(power_of_ten(places.integer()))));
}

// Python takes more spellings, with underscores and with Unicode's digits and spaces.
DEVICE NumberReader number_reader(Python& py, Py text) {
  const Str bytes = text.text();
  for (i64 at = 0; at < bytes.size; at++)
    py.require(bytes.data[at] >= ' ' || u32(bytes.data[at] - 9) < 5);
  return NumberReader(bytes);
}

DEVICE_NOINLINE Py py_to_int(Python& py, Py value, Py base) {
  if (!value.is(PyKind::STR)) return base.is(PyKind::ABSENT) ? py_trunc(py, value) : py.refuse();
  if (base.is(PyKind::ABSENT)) base = py_int(10);
  if (!base.is(PyKind::INT) || base.word - 2 > 34 || value.size > 100) return py.refuse();
  NumberReader reader = number_reader(py, value);
  const bool is_negative = reader.take_sign();
  Py number = reader.done() ? py.refuse() : py_int(0);
  for (; !reader.done() && !py.is_refused; reader.at++) {
    const u32 decimal = reader.peek() - '0', letter = reader.peek_lower() - 'a';
    const u32 digit = decimal < 10 ? decimal : letter < 26 ? letter + 10 : 36;
    number =
        digit < base.word ? py_add(py, py_multiply(py, number, base), py_int(digit)) : py.refuse();
  }
  return is_negative ? py_negate(py, number) : number;
}

DEVICE_NOINLINE Py py_to_float(Python& py, Py value) {
  if (!value.is(PyKind::STR)) return py_float(number_of(py, value));
  NumberReader reader = number_reader(py, value);
  const bool is_negative = reader.take_sign();
  f64 number = reader.is("nan") ? not_a_number() : infinite_double();
  if (!reader.is("nan") && !reader.is("inf")) {
    if (!read_decimal_floating(reader, number) || !reader.done()) return py.refuse();
  }
  return py_float(is_negative ? -number : number);
}
