// Turns a row's arguments into Python's values, and the results into Spark's.
//
// A result must have just the declared type. What Spark makes of another depends on its release and
// on whether Arrow carries the value, so Spark answers for that row.
#pragma once
#include "columnar/nested_builder.h"
#include "io/lines/records.h"
#include "udf/formatting.h"
#include "udf/iterables.h"
#include "udf/patterns.h"

template <class T>
DEVICE Py py_argument(Python& py, Maybe<T> argument, PyKind kind) {
  if (!argument.present) return py_none();
  if constexpr (IS_VIEW<T>) {
    py.note_size(argument.value.size);
    return is_valid_utf8(argument.value) ? py_str(argument.value) : py.refuse();
  } else {
    if (kind == PyKind::FLOAT) return py_float(f64(argument.value));
    return kind == PyKind::DATE ? py_date_at(py, i64(argument.value))
                                : Py{u64(i64(argument.value)), 0, kind};
  }
}

// Spark gives all UDFs of a row the same list, so one that changes it is left to Python.
template <class T>
DEVICE Py py_argument(Python& py, Maybe<Array<T>> argument, PyKind of_elements) {
  if (!argument.present) return py_none();
  const i64 count = argument.value.count();
  const Py list = py_new(py, PyKind::LIST, count);
  for (i64 at = 0; at < count; at++)
    py_push(py, list, py_argument(py, argument.value[at], of_elements));
  return frozen(list);
}

template <class T>
DEVICE Maybe<T> py_result(Python& py, Py value, PyKind kind) {
  if (value.is(PyKind::NONE) || !py.require(value.is(kind))) return {};
  if constexpr (IS_VIEW<T>) {
    return {value.text(), true};
  } else {
    const T result = kind == PyKind::FLOAT ? T(value.number()) : T(value.integer());
    const bool is_float = kind == PyKind::FLOAT;
    py.require(is_float ? is_finite(f64(result)) || f64(result) == value.number()
                        : i64(result) == value.integer());
    return {result, true};
  }
}

// For a type with parts that cannot be null, in which Spark has its own ways with a None.
DEVICE Py py_without_none(Python& py, Py value) {
  if (value.is_sequence()) {
    PY_FOR (item, value) py.require(!item.is(PyKind::NONE));
  }
  return value;
}

struct UdfArgs {
  Records records;  // each is a struct of the arguments
  const Py* constants;
};

// Writes one row's results. Strings are copied, since the next row reuses their memory.
struct UdfResults {
  Python& py;
  const Record& record;

  template <class T>
  DEVICE void store(i32 column, Py value, PyKind kind) {
    Maybe<T> result = py_result<T>(py, value, kind);
    if (!result.present) return;
    if constexpr (IS_VIEW<T>) {
      const Str text = result.value;
      py.require(record.slab.write(text.size + 1, result.value, [&](u8* to, i64) {
        copy_bytes(to, text.data, text.size);
        return text.size;
      }));
    }
    record.store_as(column, result.value);
  }

  template <class T>
  DEVICE void store_array(i32 column, Py value, PyKind of_elements) {
    if (value.is(PyKind::NONE) || !py.require(value.is(PyKind::LIST))) return;
    const PyItems& items = value.items();
    store_parts(column, [&](auto& add) {
      for (int at = 0; at < items.count; at++) add(py_result<T>(py, items.values[at], of_elements));
    });
  }

  template <class... Fields, class... Kinds>
  DEVICE void store_struct(i32 column, Py value, Kinds... kinds) {
    if (value.is(PyKind::NONE)) return;
    if (!py.require(value.is(PyKind::TUPLE) && value.items().count == sizeof...(Fields))) return;
    store_parts(column, [&](auto& add) {
      const Py* field = value.items().values;
      (add(py_result<Fields>(py, *field++, kinds)), ...);
    });
  }

  template <class AddParts>
  DEVICE void store_parts(i32 column, AddParts add_parts) {
    PartWriter<false> measured;
    add_parts(measured);
    const i64 size = 4 * measured.count + measured.size;
    Str nested{};
    py.require(size < Slab::LARGEST_VALUE && record.slab.write(
                                                 size + 1, nested,
                                                 [&](u8* to, i64) {
                                                   PartWriter<true> writer{to, 4 * measured.count};
                                                   add_parts(writer);
                                                   return size;
                                                 }));
    record.store_as(column, nested);
  }
};

template <void evaluate(Python&, Struct<>, UdfResults)>
DEVICE void evaluate_udfs(const UdfArgs& args) {
  Python py(args.records.arena, args.constants);
  parse_records<false>(args.records, LineVerdict::REFUSED, [&](const Record& record) INLINED {
    py.start_row();
    evaluate(py, Struct<>(record.text), UdfResults{py, record});
    record.slab.is_exhausted |= py.is_exhausted;
    return row_if(!py.is_refused);
  });
}
