// Python's `str`, `format` and padding.
#pragma once
#include "expressions/text/format.h"
#include "expressions/text/format_floating.h"
#include "udf/dates.h"
#include "udf/numbers.h"

// The shortest digits that give the number back. Java writes at least two, which differs from
// Python only for the smallest numbers.
DEVICE_NOINLINE void put_repr(PyText& out, f64 number) {
  if (number != number) return out.append("nan");
  if (has_minus(number)) out.put('-');
  if (number == 0 || !is_finite(number)) return out.append(number == 0 ? "0.0" : "inf");
  if (!out.py.require(fabs(number) > 1e-300)) return;
  const u64 bits = bit_cast<u64>(fabs(number)), fraction = bits << 12 >> 12;
  Digits digits = digits_of<true>(fraction | u64(1) << 52, int(bits >> 52) - 1075, fraction == 0);
  const bool is_plain = digits.exponent >= -4 && digits.exponent < 16;
  const int first = is_plain ? digits.exponent : 0, last = first - digits.count + 1;
  for (int place = larger(first, 0); place >= smaller(last, is_plain ? -1 : 0); place--) {
    if (place == -1) out.put('.');
    const bool is_given = place <= first && place >= last;
    out.put('0' + (is_given ? digits.number / (digits.limit /= 10) % 10 : 0));
  }
  if (is_plain) return;
  ShortText exponent;
  exponent.prepend_field(digits.exponent < 0 ? '-' : '+',
                         larger(digits.exponent, -digits.exponent));
  out.put('e');
  out.append(exponent);
}

DEVICE_NOINLINE Py py_to_str(Python& py, Py value) {
  if (value.is(PyKind::STR)) return value;
  PyText out{py};
  if (value.is(PyKind::INT)) {
    out.append(format_integer(value.integer()));
  } else if (value.is(PyKind::FLOAT)) {
    put_repr(out, value.number());
  } else if (value.is(PyKind::DATE)) {
    out.append(format_date(i32(value.word)));
  } else if (py.require(value.is(PyKind::BOOL) || value.is(PyKind::NONE))) {
    out.append(value.is(PyKind::NONE) ? "None" : value.word ? "True" : "False");
  }
  return out.done();
}

DEVICE Py py_isoformat(Python& py, Py date) {
  return date.is(PyKind::DATE) ? py_to_str(py, date) : py.refuse();
}

// `align` is one of Python's: '<', '>', '^', or '=' for padding after the sign.
DEVICE_NOINLINE Py py_pad(Python& py, Py value, Py width, Py fill, char align) {
  if (!value.is(PyKind::STR) || !width.is_integer()) return py.refuse();
  const bool has_fill = !fill.is(PyKind::ABSENT);
  if (has_fill && (!fill.is(PyKind::STR) || fill.size != 1)) return py.refuse();
  const Str text = value.text();
  const i64 missing = larger(width.integer(), 0) - py_length(text);
  if (missing <= 0) return value;
  if (!py.step(smaller(missing, 1 << 30))) return py_none();
  const u8 filler = has_fill ? fill.text().data[0] : align == '=' ? '0' : ' ';
  const i64 before = align == '<' ? 0 : align == '^' ? missing / 2 : missing;
  const i64 sign = align == '=' && text.size && (text.data[0] == '-' || text.data[0] == '+');
  PyText out{py};
  out.append(between(text, 0, sign));
  out.repeat(filler, before);
  out.append(rest_of(text, sign));
  out.repeat(filler, missing - before);
  return out.done();
}

DEVICE Py py_zfill(Python& py, Py text, Py width) { return py_pad(py, text, width, Py{}, '='); }
DEVICE Py py_ljust(Python& py, Py text, Py width, Py fill) {
  return py_pad(py, text, width, fill, '<');
}
DEVICE Py py_rjust(Python& py, Py text, Py width, Py fill) {
  return py_pad(py, text, width, fill, '>');
}

// The parts are strings, unless the row is refused.
template <class... Parts>
DEVICE Py py_concatenate(Python& py, Parts... parts) {
  if (py.is_refused) return py_none();
  PyText out{py};
  out.reserve((i64(parts.size) + ... + 0));
  (out.append(parts.text()), ...);
  return out.done();
}

// One of the `count` values on the right of a string's `%`.
DEVICE Py py_percent_operand(Python& py, Py values, int at, int count) {
  if (!values.is(PyKind::TUPLE)) return count == 1 ? values : py.refuse();
  return py_unpacked(py_unpack(py, values, count), at);
}

// A format specification, as spark_gpu/udf/formats.py reads it. Zero stands for a missing part.
struct PySpec {
  int align, has_plus, has_zero, has_commas, width, precision, type;
};

DEVICE_NOINLINE Py py_format_number(Python& py, Py value, PySpec spec) {
  const bool is_fixed = spec.type == 'f' || spec.type == '%';
  if (!is_fixed && (!value.is(PyKind::INT) || spec.type == 's')) return py.refuse();
  const f64 number = value.number() * (spec.type == '%' ? 100 : 1);
  const int places = is_fixed ? spec.precision : 0;
  u64 digits = is_fixed ? scaled_magnitude(py, number, places) : java_abs(value.integer());
  if (py.is_refused) return py_none();
  ShortText text;
  if (spec.type == '%') text.prepend('%');
  for (int place = -places; place <= 0 || digits; place++, digits /= 10) {
    if (place == 0 && places) text.prepend('.');
    if (place > 0 && place % 3 == 0 && spec.has_commas) text.prepend(',');
    text.prepend('0' + digits % 10);
  }
  if (has_minus(number) || spec.has_plus) text.prepend(has_minus(number) ? '-' : '+');
  PyText out{py};
  out.append(text);
  return out.done();
}

DEVICE_NOINLINE Py py_format(Python& py, Py value, Py fill, PySpec spec) {
  if (value.is_number()) {
    const char align = spec.align ? spec.align : spec.has_zero ? '=' : '>';
    return py_pad(py, py_format_number(py, value, spec), py_int(spec.width), fill, align);
  }
  if (spec.has_plus || spec.has_zero || spec.has_commas || (spec.type && spec.type != 's'))
    return py.refuse();
  return py_pad(py, value, py_int(spec.width), fill, spec.align ? spec.align : '<');
}
