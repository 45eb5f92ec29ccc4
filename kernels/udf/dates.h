// Python's `datetime.date`. Its arithmetic is in arithmetic.h.
#pragma once
#include "expressions/datetime/calendar.h"
#include "udf/arithmetic.h"

DEVICE i32 day_of(Python& py, Py date) {
  return py.require(date.is(PyKind::DATE)) ? i32(date.word) : 0;
}

DEVICE Py py_year(Python& py, Py date) { return py_int(civil_date(day_of(py, date)).year); }
DEVICE Py py_month(Python& py, Py date) { return py_int(civil_date(day_of(py, date)).month); }
DEVICE Py py_day(Python& py, Py date) { return py_int(civil_date(day_of(py, date)).day); }
DEVICE Py py_weekday(Python& py, Py date) { return py_int(weekday(day_of(py, date))); }
DEVICE Py py_isoweekday(Python& py, Py date) { return py_int(weekday(day_of(py, date)) + 1); }
DEVICE Py py_whole_days(Python& py, Py span) {
  return span.is(PyKind::DAYS) ? py_int(span.integer()) : py.refuse();
}

DEVICE_NOINLINE Py py_date(Python& py, Py year, Py month, Py day) {
  if (!year.is_integer() || !month.is_integer() || !day.is_integer()) return py.refuse();
  if (year.word - 1 >= 9999 || month.word - 1 >= 12 || day.word - 1 >= 31) return py.refuse();
  const i64 found = epoch_day({i32(year.word), i32(month.word), i32(day.word)});
  return civil_date(i32(found)).day == day.integer() ? py_date_at(py, found) : py.refuse();
}
