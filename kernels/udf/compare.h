// Truth, equality and order in Python.
#pragma once
#include "udf/value.h"

DEVICE bool py_truth(Python& py, Py value) {
  if (value.is_integer() || value.is(PyKind::DAYS)) return value.word;
  if (value.is(PyKind::STR)) return value.size;
  if (value.is(PyKind::FLOAT)) return value.number() != 0;
  if (value.has_items()) return py.require(!value.is(PyKind::ITERATOR)) && value.items().count;
  return value.is(PyKind::DATE);
}

// Python compares an integer with a float exactly, and converting it is exact only this far.
DEVICE bool fits_a_float(Py value) {
  return value.is(PyKind::FLOAT) || value.word + (u64(1) << 53) <= u64(1) << 54;
}

// UNORDERED is for NaN, and UNLIKE for values that are unequal and that `<` does not take.
enum class PyOrder { LESS, EQUAL, GREATER, UNORDERED, UNLIKE };

template <class T>
DEVICE PyOrder order_between(T a, T b) {
  return a < b    ? PyOrder::LESS
         : a == b ? PyOrder::EQUAL
         : a > b  ? PyOrder::GREATER
                  : PyOrder::UNORDERED;
}

template <int DEPTH = 2>
DEVICE PyOrder py_order(Python& py, Py a, Py b, bool only_equality);

// In a container, NaN equals the very same object and no other, which the kernel cannot tell.
template <int DEPTH = 2>
DEVICE PyOrder order_of_items(Python& py, Py a, Py b, bool only_equality) {
  const PyOrder order = py_order<DEPTH>(py, a, b, only_equality);
  py.require(order != PyOrder::UNORDERED);
  return order;
}

template <int DEPTH>
DEVICE_NOINLINE PyOrder order_of_others(Python& py, Py a, Py b, bool only_equality) {
  py.require(a.kind < PyKind::VIEW && b.kind < PyKind::VIEW);
  if (a.kind != b.kind) return PyOrder::UNLIKE;
  if (a.is(PyKind::NONE)) return only_equality ? PyOrder::EQUAL : PyOrder::UNLIKE;
  if (a.is(PyKind::STR)) {
    if (equal(a.text(), b.text())) return PyOrder::EQUAL;
    return less(a.text(), b.text()) ? PyOrder::LESS : PyOrder::GREATER;
  }
  if (!a.has_items()) return order_between(a.integer(), b.integer());
  if constexpr (DEPTH > 0) {
    if (a.is_sequence()) {
      const PyItems &left = a.items(), &right = b.items();
      for (int at = 0; at < smaller(left.count, right.count) && py.step(); at++) {
        const PyOrder order =
            order_of_items<DEPTH - 1>(py, left.values[at], right.values[at], true);
        if (order == PyOrder::EQUAL) continue;
        return order_of_items<DEPTH - 1>(py, left.values[at], right.values[at], only_equality);
      }
      return order_between(left.count, right.count);
    }
  }
  py.refuse();
  return PyOrder::UNLIKE;
}

template <int DEPTH>
DEVICE PyOrder py_order(Python& py, Py a, Py b, bool only_equality) {
  if (a.is_integer() && b.is_integer()) return order_between(a.integer(), b.integer());
  if (a.is_number() && b.is_number()) {
    py.require(fits_a_float(a) && fits_a_float(b));
    return order_between(a.number(), b.number());
  }
  if (only_equality && a.is(PyKind::STR) && (!b.is(PyKind::STR) || a.size != b.size)) {
    return PyOrder::UNLIKE;
  }
  return order_of_others<DEPTH>(py, a, b, only_equality);
}

DEVICE Py py_equal(Python& py, Py a, Py b) {
  return py_bool(py_order(py, a, b, true) == PyOrder::EQUAL);
}
DEVICE Py py_unequal(Python& py, Py a, Py b) { return py_bool(!py_equal(py, a, b).word); }

DEVICE Py py_is_ordered(Python& py, Py a, Py b, PyOrder wanted, PyOrder also) {
  const PyOrder order = py_order(py, a, b, false);
  py.require(order != PyOrder::UNLIKE);
  return py_bool(order == wanted || order == also);
}

DEVICE Py py_less(Python& py, Py a, Py b) {
  return py_is_ordered(py, a, b, PyOrder::LESS, PyOrder::LESS);
}
DEVICE Py py_at_most(Python& py, Py a, Py b) {
  return py_is_ordered(py, a, b, PyOrder::LESS, PyOrder::EQUAL);
}
DEVICE Py py_greater(Python& py, Py a, Py b) { return py_less(py, b, a); }
DEVICE Py py_at_least(Python& py, Py a, Py b) { return py_at_most(py, b, a); }

// One of the two is None, True or False.
DEVICE Py py_is(Python&, Py a, Py b) { return py_bool(a.kind == b.kind && a.word == b.word); }
DEVICE Py py_not(Python& py, Py value) { return py_bool(!py_truth(py, value)); }
DEVICE Py py_to_bool(Python& py, Py value) { return py_bool(py_truth(py, value)); }

// `kinds` has a bit for each.
DEVICE Py py_is_instance(Py value, u32 kinds) { return py_bool(kinds >> int(value.kind) & 1); }
