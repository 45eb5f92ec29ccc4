// Python's arithmetic. An integer that outgrows 64 bits is refused.
#pragma once
#include "expressions/numeric/arithmetic.h"
#include "expressions/numeric/double_bits.h"
#include "udf/containers.h"

constexpr i64 FIRST_PYTHON_DAY = -719162, LAST_PYTHON_DAY = 2932896;

DEVICE Py py_date_at(Python& py, i64 day) {
  return day >= FIRST_PYTHON_DAY && day <= LAST_PYTHON_DAY ? Py{u64(day), 0, PyKind::DATE}
                                                           : py.refuse();
}

DEVICE Py py_days(Python& py, Py count) {
  const bool fits =
      count.is_integer() && count.integer() >= -999999999 && count.integer() <= 999999999;
  return fits ? Py{count.word, 0, PyKind::DAYS} : py.refuse();
}

DEVICE_NOINLINE Py py_add_others(Python& py, Py a, Py b) {
  if (a.is(PyKind::DATE) && b.is(PyKind::DAYS)) return py_date_at(py, a.integer() + b.integer());
  if (a.kind != b.kind) return py.refuse();
  if (a.is(PyKind::STR)) {
    PyText text{py};
    text.reserve(i64(a.size) + b.size);
    text.append(a.text());
    text.append(b.text());
    return text.done();
  }
  if (!a.is_sequence()) return py.refuse();
  const Py joined = py_collect(py, a.kind, a);
  PY_FOR (item, b) py_push(py, joined, item);
  return joined;
}

DEVICE Py py_add(Python& py, Py a, Py b) {
  i64 sum;
  if (a.is_integer() && b.is_integer())
    return add_exactly(a.integer(), b.integer(), sum) ? py_int(sum) : py.refuse();
  return a.is_number() && b.is_number() ? py_float(a.number() + b.number())
                                        : py_add_others(py, a, b);
}

DEVICE Py py_add_in_place(Python& py, Py a, Py b) {
  if (!a.is(PyKind::LIST)) return py_add(py, a, b);
  py_extend(py, a, b);
  return a;
}

// Any other operator changes a list or a set in place, which is left to Python.
DEVICE Py py_scalar(Python& py, Py value) { return value.has_items() ? py.refuse() : value; }

// The items of set `a` that `b` has, or those that it lacks.
DEVICE_NOINLINE Py py_filter_set(Python& py, Py a, Py b, bool are_in_both) {
  if (!a.is(PyKind::SET) || !b.is(PyKind::SET)) return py.refuse();
  const Py kept = py_new(py, PyKind::SET, a.items().count);
  PY_FOR (item, in_any_order(a)) {
    const int at = position_in(py, b, item);
    // Of 1 and 1.0, Python keeps the one in the smaller set.
    if (at >= 0)
      py.require(b.items().values[at].kind == item.kind && item.kind != PyKind::FLOAT &&
                 !item.has_items());
    if ((at >= 0) == are_in_both) py_push(py, kept, item);
  }
  return kept;
}

DEVICE Py py_subtract(Python& py, Py a, Py b) {
  i64 rest;
  if (a.is_integer() && b.is_integer())
    return subtract_exactly(a.integer(), b.integer(), rest) ? py_int(rest) : py.refuse();
  if (a.is_number() && b.is_number()) return py_float(a.number() - b.number());
  if (a.is(PyKind::DATE) && b.is(PyKind::DATE)) return {a.word - b.word, 0, PyKind::DAYS};
  if (a.is(PyKind::DATE) && b.is(PyKind::DAYS)) return py_date_at(py, a.integer() - b.integer());
  return py_filter_set(py, a, b, false);
}

DEVICE_NOINLINE Py py_repeat(Python& py, Py value, Py times) {
  if (!times.is_integer() || !(value.is(PyKind::STR) || value.is_sequence())) return py.refuse();
  PyText text{py};
  const Py items = value.is_sequence() ? py_new(py, value.kind, 4) : py_none();
  for (i64 left = times.integer(); left > 0 && py.step(); left--) {
    if (value.is(PyKind::STR)) {
      text.append(value.text());
    } else {
      PY_FOR (item, value) py_push(py, items, item);
    }
  }
  return value.is(PyKind::STR) ? text.done() : items;
}

DEVICE Py py_multiply(Python& py, Py a, Py b) {
  i64 product;
  if (a.is_integer() && b.is_integer())
    return multiply_exactly(a.integer(), b.integer(), product) ? py_int(product) : py.refuse();
  if (a.is_number() && b.is_number()) return py_float(a.number() * b.number());
  return a.is_integer() ? py_repeat(py, b, a) : py_repeat(py, a, b);
}

DEVICE bool may_divide(Python& py, Py a, Py b) {
  return py.require(a.is_number() && b.is_number() && b.number() != 0);
}

DEVICE Py py_divide(Python& py, Py a, Py b) {
  if (!may_divide(py, a, b) || !fits_a_float(a) || !fits_a_float(b)) return py.refuse();
  return py_float(a.number() / b.number());
}

// The remainder has the sign of the divisor, and the quotient is the whole number that goes with
// it.
DEVICE_NOINLINE Py py_divide_floats(f64 a, f64 b, bool gives_quotient) {
  f64 rest = fmod(a, b), quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) rest += b, quotient -= 1;
  if (!gives_quotient) return py_float(rest == 0 ? with_sign_of(b, 0) : rest);
  if (quotient == 0) return py_float(with_sign_of(a / b, 0));
  const f64 whole = floor(quotient);
  return py_float(quotient - whole > 0.5 ? whole + 1 : whole);
}

DEVICE Py py_divide_whole(Python& py, Py a, Py b, bool gives_quotient) {
  if (!may_divide(py, a, b)) return py.refuse();
  if (!a.is_integer() || !b.is_integer()) {
    return is_finite(a.number()) ? py_divide_floats(a.number(), b.number(), gives_quotient)
                                 : py.refuse();
  }
  const i64 x = a.integer(), y = b.integer();
  if (x == SMALLEST_INTEGER<i64>) return py.refuse();
  const bool rounds_down = x % y != 0 && (x < 0) != (y < 0);
  return py_int(gives_quotient ? x / y - rounds_down : x % y + (rounds_down ? y : 0));
}

DEVICE Py py_floor_divide(Python& py, Py a, Py b) { return py_divide_whole(py, a, b, true); }
DEVICE Py py_remainder(Python& py, Py a, Py b) { return py_divide_whole(py, a, b, false); }
DEVICE Py py_divmod(Python& py, Py a, Py b) {
  return py_build(py, PyKind::TUPLE, py_floor_divide(py, a, b), py_remainder(py, a, b));
}

// A number as the sum of two doubles, of which `high` is the nearest to it.
struct DoubleDouble {
  f64 high, low;

  // Dekker's product: halves of 26 bits multiply exactly.
  DEVICE DoubleDouble operator*(DoubleDouble other) const {
    const auto upper_half = [](f64 x) { return x * 134217729 - (x * 134217729 - x); };
    const f64 a = upper_half(high), b = high - a, c = upper_half(other.high), d = other.high - c;
    const f64 product = high * other.high;
    const f64 error =
        a * c - product + a * d + b * c + b * d + (high * other.low + low * other.high);
    return {product + error, error - (product + error - product)};
  }
};

// Python calls the C library, which over this range errs by under 0.52 of the last place. So it
// gives the nearest double, unless the true power lies almost half way between two.
DEVICE_NOINLINE Py py_power_of_float(Python& py, f64 base, u64 exponent) {
  DoubleDouble power{1, 0}, square{base, 0};
  for (; exponent; exponent /= 2, square = square * square) {
    if (exponent % 2) power = power * square;
  }
  const bool is_in_range = fabs(power.high) > 1e-20 && fabs(power.high) < 1e20;
  return is_in_range && power.high + power.low * 1.05 == power.high ? py_float(power.high)
                                                                    : py.refuse();
}

DEVICE_NOINLINE Py py_power(Python& py, Py base, Py exponent) {
  if (!base.is_number() || !exponent.is_integer() || exponent.word > 4096) return py.refuse();
  if (base.is(PyKind::FLOAT)) return py_power_of_float(py, base.number(), exponent.word);
  Py power = py_int(1);
  for (u64 left = exponent.word; left > 0 && !py.is_refused; left--)
    power = py_multiply(py, power, base);
  return power;
}

DEVICE Py py_negate(Python& py, Py value) {
  return value.is(PyKind::FLOAT) ? py_float(-value.number()) : py_subtract(py, py_int(0), value);
}

DEVICE Py py_abs(Python& py, Py value) {
  if (value.is(PyKind::FLOAT)) return py_float(fabs(value.number()));
  if (!value.is_integer()) return py.refuse();
  return value.integer() < 0 ? py_negate(py, value) : py_int(value.integer());
}

DEVICE Py py_bits(Python& py, Py a, Py b, u64 bits) {
  if (!a.is_integer() || !b.is_integer()) return py.refuse();
  return {bits, 0, a.kind == b.kind ? a.kind : PyKind::INT};
}

DEVICE Py py_bit_and(Python& py, Py a, Py b) {
  return a.is(PyKind::SET) ? py_filter_set(py, a, b, true) : py_bits(py, a, b, a.word & b.word);
}
DEVICE Py py_bit_or(Python& py, Py a, Py b) {
  if (a.is(PyKind::SET) && b.is(PyKind::SET)) return py_add_all_to_set(py, py_set(py, a), b);
  return py_bits(py, a, b, a.word | b.word);
}
DEVICE Py py_bit_xor(Python& py, Py a, Py b) { return py_bits(py, a, b, a.word ^ b.word); }

DEVICE Py py_shift_left(Python& py, Py a, Py b) {
  if (!a.is_integer() || !b.is_integer() || b.word > 62) return py.refuse();
  return py_multiply(py, a, py_int(i64(1) << b.word));
}

DEVICE Py py_shift_right(Python& py, Py a, Py b) {
  if (!a.is_integer() || !b.is_integer() || b.integer() < 0) return py.refuse();
  return py_int(a.integer() >> smaller(b.integer(), 63));
}
