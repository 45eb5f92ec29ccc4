// Lists, tuples, sets and dicts. A row builds only small ones, so it searches them in turn.
#pragma once
#include "expressions/text/search.h"
#include "udf/characters.h"
#include "udf/compare.h"

DEVICE int stride_of(Py container) {
  return container.is(PyKind::DICT) || container.is(PyKind::MATCH) ? 2 : 1;
}

// What a loop keeps: the rest of a string, or items and a position in them.
DEVICE_NOINLINE Py py_iterate(Python& py, Py value) {
  if (value.is(PyKind::STR)) return value;
  if (!value.has_items() || value.is(PyKind::MATCH)) return py.refuse();
  PyAccess& access = value.items().access;
  // Only a constant set is in Python's own order, which follows the hashes.
  if (value.is(PyKind::SET) && access != PyAccess::CONSTANT) return py.refuse();
  if (value.is(PyKind::DICT) && access == PyAccess::FREE) access = PyAccess::READ_ONLY;
  if (value.is(PyKind::ITERATOR)) {
    if (access == PyAccess::USED_UP) return py.refuse();
    access = PyAccess::USED_UP;
    value.kind = PyKind::VIEW;  // a comprehension iterates over its loop once more
  }
  value.size = 0;
  return value;
}

DEVICE bool py_next(Python& py, Py& loop, Py& item) {
  if (!py.step()) return false;
  if (loop.is(PyKind::STR)) {
    if (loop.size == 0) return false;
    const int size = character_size(loop.text().data[0]);
    item = py_str(between(loop.text(), 0, size));
    loop = py_str(rest_of(loop.text(), size));
    return true;
  }
  if (!loop.has_items() || loop.size >= loop.items().count) return false;
  item = loop.items().values[loop.size];
  loop.size += stride_of(loop);
  return true;
}

#define PY_FOR(item, iterable) \
  for (Py item##_loop = py_iterate(py, iterable), item; py_next(py, item##_loop, item);)

// For what gives the same in any order.
DEVICE Py in_any_order(Py value) {
  if (value.is(PyKind::SET)) value.kind = PyKind::VIEW;
  return value;
}

// Python's iterators follow later changes to their source, and our copies would not.
DEVICE Py frozen(Py source) {
  if (source.has_items() && source.items().access == PyAccess::FREE) {
    source.items().access = PyAccess::READ_ONLY;
  }
  return source;
}

DEVICE_NOINLINE Py py_collect(Python& py, PyKind kind, Py iterable) {
  const Py result = py_new(py, kind, 4);
  if (iterable.is(PyKind::ABSENT)) return result;
  PY_FOR (item, iterable) py_push(py, result, item);
  return result;
}

DEVICE Py py_list(Python& py, Py iterable) { return py_collect(py, PyKind::LIST, iterable); }
DEVICE Py py_tuple(Python& py, Py iterable) { return py_collect(py, PyKind::TUPLE, iterable); }
DEVICE Py py_dict(Python& py) { return py_new(py, PyKind::DICT, 8); }

DEVICE bool is_hashable(Py key) {
  if (!key.is(PyKind::TUPLE)) return !key.has_items();
  bool is_flat = true;
  for (int at = 0; at < key.items().count; at++) is_flat &= !key.items().values[at].has_items();
  return is_flat;
}

// spark_gpu/udf/constants.py computes the same.
DEVICE u32 slot_hash(Py key) {
  u32 hash = key.is(PyKind::STR) ? 0 : u32(key.word);
  for (int at = 0; at < key.size; at++) hash = hash * 31 + key.text().data[at];
  return hash * 0x9e3779b1 >> 16;
}

// The position of an item, or of a key, or -1.
DEVICE_NOINLINE int position_in(Python& py, Py container, Py wanted) {
  const PyItems& items = container.items();
  if (items.slots && (wanted.is(PyKind::STR) || wanted.is_integer())) {
    for (u32 slot = slot_hash(wanted);; slot++) {
      const int at = items.slots[slot & (items.slot_count - 1)];
      if (at < 0 || py_equal(py, wanted, items.values[at]).word) return at;
    }
  }
  if (!py.step(items.count / 4) || !py.require(container.is_sequence() || is_hashable(wanted))) {
    return -1;
  }
  for (int at = 0; at < items.count; at += stride_of(container)) {
    if (order_of_items(py, wanted, items.values[at], true) == PyOrder::EQUAL) return at;
  }
  return -1;
}

DEVICE_NOINLINE Py py_contains(Python& py, Py item, Py container) {
  if (container.is(PyKind::STR) && item.is(PyKind::STR)) {
    return py_bool(contains_bytes(container.text(), item.text()));
  }
  if (!container.has_items() || container.is(PyKind::MATCH) || container.is(PyKind::ITERATOR)) {
    return py.refuse();
  }
  return py_bool(position_in(py, container, item) >= 0);
}

DEVICE_NOINLINE Py py_len(Python& py, Py value) {
  if (value.is(PyKind::STR)) return py_int(py_length(value.text()));
  if (!value.has_items() || value.is(PyKind::MATCH) || value.is(PyKind::ITERATOR))
    return py.refuse();
  return py_int(value.items().count / stride_of(value));
}

// Counts a negative index from the end. False if it lies outside.
DEVICE bool resolve_index(Python& py, Py index, i64 length, i64& at) {
  at = index.integer() + (index.integer() < 0 ? length : 0);
  return py.require(index.is_integer() && u64(at) < u64(length));
}

DEVICE_NOINLINE Py py_item(Python& py, Py container, Py key) {
  i64 at;
  if (container.is(PyKind::STR)) {
    const i64 length = py_length(container.text());
    if (!resolve_index(py, key, length, at)) return py.refuse();
    return py_str(py_substring(container.text(), length, at, at + 1));
  }
  if (container.is_sequence()) {
    return resolve_index(py, key, container.items().count, at) ? container.items().values[at]
                                                               : py.refuse();
  }
  if (stride_of(container) != 2 || (container.is(PyKind::MATCH) && key.is(PyKind::FLOAT)))
    return py.refuse();
  at = position_in(py, container, key);
  return at < 0 ? py.refuse() : container.items().values[at + 1];
}

DEVICE_NOINLINE Py py_get(Python& py, Py dict, Py key, Py otherwise) {
  if (!dict.is(PyKind::DICT)) return py.refuse();
  const int at = position_in(py, dict, key);
  return at >= 0 ? dict.items().values[at + 1] : otherwise.is_missing() ? py_none() : otherwise;
}

DEVICE_NOINLINE Py py_set_item(Python& py, Py container, Py key, Py value) {
  i64 at;
  if (container.is(PyKind::LIST)) {
    if (may_change(py, container, PyKind::LIST) &&
        resolve_index(py, key, container.items().count, at)) {
      container.items().values[at] = value;
    }
  } else if (may_change(py, container, PyKind::DICT)) {
    at = position_in(py, container, key);
    if (at >= 0) {
      container.items().values[at + 1] = value;
    } else {
      py_push(py, container, key);
      py_push(py, container, value);
      container.items().count &= -2;  // if there was no room for the value
    }
  }
  return py_none();
}

DEVICE Py py_append(Python& py, Py list, Py item) {
  if (may_change(py, list, PyKind::LIST)) py_push(py, list, item);
  return py_none();
}

DEVICE_NOINLINE Py py_extend(Python& py, Py list, Py iterable) {
  if (may_change(py, list, PyKind::LIST) && py.require(list.word != iterable.word)) {
    PY_FOR (item, iterable) py_push(py, list, item);
  }
  return py_none();
}

DEVICE_NOINLINE Py py_add_to_set(Python& py, Py set, Py item) {
  if (may_change(py, set, PyKind::SET) && position_in(py, set, item) < 0) py_push(py, set, item);
  return py_none();
}

DEVICE_NOINLINE Py py_add_all_to_set(Python& py, Py set, Py iterable) {
  PY_FOR (item, in_any_order(iterable)) py_add_to_set(py, set, item);
  return set;
}

DEVICE Py py_set(Python& py, Py iterable) {
  const Py set = py_new(py, PyKind::SET, 4);
  return iterable.is(PyKind::ABSENT) ? set : py_add_all_to_set(py, set, iterable);
}

DEVICE_NOINLINE Py py_update(Python& py, Py dict, Py other) {
  if (!dict.is(PyKind::DICT) || !other.is(PyKind::DICT)) return py.refuse();
  const PyItems& items = other.items();
  for (int at = 0; at < items.count; at += 2)
    py_set_item(py, dict, items.values[at], items.values[at + 1]);
  return py_none();
}

// `pairs` is a tuple of keys and values in turn.
DEVICE_NOINLINE Py py_dict_of(Python& py, Py pairs) {
  const Py dict = py_dict(py);
  if (pairs.has_items()) py_update(py, dict, {pairs.word, 0, PyKind::DICT});
  return dict;
}

DEVICE_NOINLINE Py py_pop(Python& py, Py list, Py index) {
  i64 at;
  if (index.is(PyKind::ABSENT)) index = py_int(-1);
  if (!may_change(py, list, PyKind::LIST) || !resolve_index(py, index, list.items().count, at)) {
    return py.refuse();
  }
  PyItems& items = list.items();
  const Py item = items.values[at];
  for (items.count--; at < items.count && py.step(); at++) items.values[at] = items.values[at + 1];
  return item;
}

// The items of `a, b = iterable`, as a tuple.
DEVICE_NOINLINE Py py_unpack(Python& py, Py iterable, int count) {
  const Py items = iterable.is_sequence() ? iterable : py_tuple(py, iterable);
  return items.has_items() && items.items().count == count ? items : py.refuse();
}

DEVICE Py py_unpacked(Py items, int at) {
  return items.has_items() ? items.items().values[at] : items;
}

DEVICE i64 slice_bound(Python& py, Py bound, i64 length, i64 step, i64 otherwise) {
  if (bound.is_missing() || !py.require(bound.is_integer())) return otherwise;
  const i64 at = bound.integer() + (bound.integer() < 0 ? length : 0);
  return step > 0 ? larger(0, smaller(at, length)) : larger(-1, smaller(at, length - 1));
}

DEVICE_NOINLINE Py py_slice(Python& py, Py value, Py start, Py stop, Py stride) {
  const bool is_text = value.is(PyKind::STR);
  if (!is_text && !value.is_sequence()) return py.refuse();
  const i64 length = is_text ? py_length(value.text()) : value.items().count;
  const i64 step = stride.is_missing() ? 1 : stride.integer();
  if (!(stride.is_missing() || stride.is_integer()) || step == 0 || step != i32(step))
    return py.refuse();
  const i64 begin = slice_bound(py, start, length, step, step > 0 ? 0 : length - 1);
  const i64 end = slice_bound(py, stop, length, step, step > 0 ? length : -1);
  if (is_text && step == 1)
    return py_str(py_substring(value.text(), length, begin, larger(begin, end)));
  PyText text{py};
  const Py items = is_text ? py_none() : py_new(py, value.kind, 4);
  for (i64 at = begin; (step > 0 ? at < end : at > end) && py.step(length / 64 + 1); at += step) {
    if (is_text) {
      text.append(py_substring(value.text(), length, at, at + 1));
    } else {
      py_push(py, items, value.items().values[at]);
    }
  }
  return is_text ? text.done() : items;
}

enum class DictPart { KEYS, VALUES, ITEMS };

DEVICE_NOINLINE Py py_dict_view(Python& py, Py dict, DictPart part) {
  if (!dict.is(PyKind::DICT)) return py.refuse();
  const PyItems& items = frozen(dict).items();
  const Py view = py_new(py, PyKind::VIEW, items.count / 2);
  for (int at = 0; at < items.count; at += 2) {
    const Py key = items.values[at], value = items.values[at + 1];
    py_push(py, view,
            part == DictPart::KEYS     ? key
            : part == DictPart::VALUES ? value
                                       : py_build(py, PyKind::TUPLE, key, value));
  }
  return view;
}

DEVICE Py py_keys(Python& py, Py dict) { return py_dict_view(py, dict, DictPart::KEYS); }
DEVICE Py py_values(Python& py, Py dict) { return py_dict_view(py, dict, DictPart::VALUES); }
DEVICE Py py_items(Python& py, Py dict) { return py_dict_view(py, dict, DictPart::ITEMS); }
