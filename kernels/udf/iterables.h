// Python's built-in functions of iterables.
#pragma once
#include "udf/arithmetic.h"

DEVICE_NOINLINE Py py_range(Python& py, Py start, Py stop, Py step) {
  if (stop.is(PyKind::ABSENT)) stop = start, start = py_int(0);
  if (step.is(PyKind::ABSENT)) step = py_int(1);
  if (!start.is_integer() || !stop.is_integer() || !step.is_integer() || !step.word)
    return py.refuse();
  const Py numbers = py_new(py, PyKind::VIEW, 8);
  for (Py at = py_int(start.integer()); py.step(); at = py_add(py, at, step)) {
    if (step.integer() > 0 ? at.integer() >= stop.integer() : at.integer() <= stop.integer()) break;
    py_push(py, numbers, at);
  }
  return numbers;
}

DEVICE_NOINLINE Py py_enumerate(Python& py, Py iterable, Py number) {
  if (number.is(PyKind::ABSENT)) number = py_int(0);
  const Py pairs = number.is(PyKind::INT) ? py_new(py, PyKind::ITERATOR, 8) : py.refuse();
  PY_FOR (item, frozen(iterable)) {
    py_push(py, pairs, py_build(py, PyKind::TUPLE, number, item));
    number = py_add(py, number, py_int(1));
  }
  return pairs;
}

DEVICE_NOINLINE Py py_zip(Python& py, Py first, Py second) {
  const Py pairs = py_new(py, PyKind::ITERATOR, 8);
  Py others = py_iterate(py, frozen(second)), other;
  PY_FOR (item, frozen(first)) {
    if (!py_next(py, others, other)) break;
    py_push(py, pairs, py_build(py, PyKind::TUPLE, item, other));
  }
  return pairs;
}

DEVICE_NOINLINE Py py_reversed(Python& py, Py sequence) {
  if (sequence.is(PyKind::SET) || sequence.is(PyKind::ITERATOR)) return py.refuse();
  Py items = py_slice(py, py_list(py, frozen(sequence)), Py{}, Py{}, py_int(-1));
  if (items.has_items()) items.kind = PyKind::ITERATOR;
  return items;
}

template <class Function>
DEVICE Py py_map(Python& py, Py iterable, Function function) {
  const Py results = py_new(py, PyKind::ITERATOR, 8);
  PY_FOR (item, frozen(iterable)) py_push(py, results, function(item));
  return results;
}

template <class Function>
DEVICE Py py_filter(Python& py, Py iterable, Function keeps) {
  const Py kept = py_new(py, PyKind::ITERATOR, 8);
  PY_FOR (item, frozen(iterable)) {
    if (py_truth(py, keeps(item))) py_push(py, kept, item);
  }
  return kept;
}

DEVICE_NOINLINE bool has_item_that_is(Python& py, Py iterable, bool truth) {
  PY_FOR (item, in_any_order(iterable)) {
    if (py_truth(py, item) == truth) return true;
  }
  return false;
}

DEVICE Py py_any(Python& py, Py iterable) { return py_bool(has_item_that_is(py, iterable, true)); }
DEVICE Py py_all(Python& py, Py iterable) {
  return py_bool(!has_item_that_is(py, iterable, false));
}

// Python's `next`. An iterator can be taken only once here, so this is its first item.
DEVICE Py py_first(Python& py, Py iterator, Py otherwise) {
  if (!iterator.is(PyKind::ITERATOR)) return py.refuse();
  PY_FOR (item, iterator) return item;
  return py.bound(otherwise);
}

// From Python 3.12 on, floats are summed by Neumaier's method. Releases disagree on the integers
// among them.
DEVICE_NOINLINE Py py_sum(Python& py, Py iterable, Py total, Py compensates) {
  if (total.is(PyKind::ABSENT)) total = py_int(0);
  py.require(total.is(PyKind::INT) || total.is(PyKind::FLOAT));
  f64 lost = 0;
  PY_FOR (item, iterable) {
    const Py sum = py_add(py, total, item);
    if (compensates.word && sum.is(PyKind::FLOAT)) {
      const f64 a = total.number(), b = item.number();
      const f64 error = fabs(a) >= fabs(b) ? a - sum.number() + b : b - sum.number() + a;
      py.require(total.kind == item.kind ||
                 (error == 0 && fits_a_float(total) && fits_a_float(item)));
      lost += error;
    }
    total = sum;
  }
  return lost != 0 && is_finite(lost) ? py_float(total.number() + lost) : total;
}

// In the functions below, `keys` has a key for each item, or is absent.
DEVICE Py key_at(Py items, Py keys, int at) {
  return (keys.has_items() ? keys : items).items().values[at];
}

DEVICE_NOINLINE Py py_extreme(Python& py, Py iterable, Py keys, Py otherwise, bool is_max) {
  const Py items = iterable.is_sequence() ? iterable : py_list(py, iterable);
  if (py.is_refused) return py_none();
  if (items.items().count == 0) return py.bound(otherwise);
  int best = 0;
  for (int at = 1; at < items.items().count && py.step(); at++) {
    const Py key = key_at(items, keys, at), best_key = key_at(items, keys, best);
    if ((is_max ? py_less(py, best_key, key) : py_less(py, key, best_key)).word) best = at;
  }
  return items.items().values[best];
}

DEVICE Py py_min(Python& py, Py iterable, Py keys, Py otherwise) {
  return py_extreme(py, iterable, keys, otherwise, false);
}
DEVICE Py py_max(Python& py, Py iterable, Py keys, Py otherwise) {
  return py_extreme(py, iterable, keys, otherwise, true);
}
DEVICE Py py_min_of_two(Python& py, Py a, Py b) { return py_less(py, b, a).word ? b : a; }
DEVICE Py py_max_of_two(Python& py, Py a, Py b) { return py_less(py, a, b).word ? b : a; }

// Each item goes to its rank. Comparing every pair also finds any that Python might fail on.
DEVICE_NOINLINE Py py_sorted(Python& py, Py iterable, Py keys, Py reverse) {
  const Py items = py_list(py, in_any_order(iterable)), sorted = py_list(py, items);
  if (!py.require(reverse.is(PyKind::ABSENT) || reverse.is_integer()) || py.is_refused)
    return py_none();
  const PyOrder earlier = reverse.word ? PyOrder::GREATER : PyOrder::LESS;
  const int count = items.items().count;
  for (int at = 0; at < count && py.step(count); at++) {
    int rank = 0;
    for (int other = 0; other < count; other++) {
      if (other == at) continue;
      const PyOrder order =
          py_order(py, key_at(items, keys, other), key_at(items, keys, at), false);
      py.require(order <= PyOrder::GREATER);
      rank += order == earlier || (order == PyOrder::EQUAL && other < at);
    }
    sorted.items().values[rank] = items.items().values[at];
  }
  return sorted;
}

DEVICE_NOINLINE Py py_sort(Python& py, Py list, Py reverse) {
  const Py sorted = py_sorted(py, list, Py{}, reverse);
  if (may_change(py, list, PyKind::LIST) && sorted.has_items()) list.items() = sorted.items();
  return py_none();
}
