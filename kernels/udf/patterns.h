// Python's `re`, on the matcher of Spark's regular expressions.
//
// A pattern is a constant tuple that spark_gpu/udf/patterns.py makes: the compiled tables, whether
// they hold only for ASCII, the number of groups, and then each group's name with its number.
#pragma once
#include "expressions/regex/matcher.h"
#include "udf/strings.h"

constexpr int FIRST_GROUP_NAME = 3;

DEVICE int groups_in(Py pattern) { return int(pattern.items().values[2].word); }

// Calls `found(matcher)` for each match, for as long as that returns true.
template <class Found>
DEVICE void for_each_match(Python& py, Py pattern, Py text, Found found) {
  const Py* const parts = pattern.items().values;
  if (!py.require(text.is(PyKind::STR) && (!parts[1].word || is_ascii(text.text())))) return;
  u16* const live_sets = py.allocate<u16>(text.size + 1);
  if (!live_sets) return;
  scan_for_matches(text.text(), parts[0].text(), live_sets);
  Matcher matcher(text.text(), parts[0].text(), live_sets);
  while (py.step() && matcher.find(-1)) {
    // Java can match within a character, and goes on differently after an empty match.
    if (!py.require(!matcher.is_half_way(matcher.begin()) && !matcher.is_half_way(matcher.end())))
      return;
    if (!found(matcher) || !py.require(matcher.end() > matcher.begin())) return;
  }
}

DEVICE Py group_of(const Matcher& matcher, int group) {
  if (matcher.begin(group) < 0) return py_none();
  return py_str(between(matcher.text, matcher.begin(group), matcher.end(group)));
}

DEVICE Py group_or_empty(const Matcher& matcher, int group) {
  return matcher.begin(group) < 0 ? py_str(between(matcher.text, 0, 0)) : group_of(matcher, group);
}

DEVICE_NOINLINE Py py_search(Python& py, Py pattern, Py text) {
  Py match = py_none();
  for_each_match(py, pattern, text, [&](const Matcher& matcher) {
    const PyItems& parts = pattern.items();
    match = py_new(py, PyKind::MATCH, 2 * groups_in(pattern) + 2 + parts.count - FIRST_GROUP_NAME);
    match.size = groups_in(pattern);
    for (int group = 0; group <= groups_in(pattern); group++) {
      py_push(py, match, py_int(group));
      py_push(py, match, group_of(matcher, group));
    }
    for (int at = FIRST_GROUP_NAME; at < parts.count; at += 2) {
      py_push(py, match, parts.values[at]);
      py_push(py, match, group_of(matcher, int(parts.values[at + 1].word)));
    }
    return false;
  });
  return py.is_refused ? py_none() : match;
}

DEVICE Py py_group(Python& py, Py match, Py group) {
  return match.is(PyKind::MATCH) ? py_item(py, match, group.is(PyKind::ABSENT) ? py_int(0) : group)
                                 : py.refuse();
}

DEVICE_NOINLINE Py py_groups(Python& py, Py match) {
  if (!match.is(PyKind::MATCH)) return py.refuse();
  const Py groups = py_new(py, PyKind::TUPLE, match.size);
  for (int group = 1; group <= match.size; group++)
    py_push(py, groups, match.items().values[2 * group + 1]);
  return groups;
}

DEVICE_NOINLINE Py py_findall(Python& py, Py pattern, Py text) {
  const Py all = py_new(py, PyKind::LIST, 4);
  const int groups = groups_in(pattern);
  for_each_match(py, pattern, text, [&](const Matcher& matcher) {
    const Py found =
        groups > 1 ? py_new(py, PyKind::TUPLE, groups) : group_or_empty(matcher, groups);
    for (int group = 1; group <= groups; group++)
      py_push(py, found, group_or_empty(matcher, group));
    py_push(py, all, found);
    return true;
  });
  return all;
}

// As for `str`, but here zero is no limit.
DEVICE i64 matches_wanted(Python& py, Py most) {
  py.require(most.is(PyKind::ABSENT) || (most.is_integer() && most.integer() >= 0));
  return most.word ? limit_of(py, most) : -1;
}

DEVICE_NOINLINE Py py_split_at_matches(Python& py, Py pattern, Py text, Py most) {
  const Py parts = py_new(py, PyKind::LIST, 8);
  i64 done = 0, left = matches_wanted(py, most);
  for_each_match(py, pattern, text, [&](const Matcher& matcher) {
    py_push(py, parts, py_str(between(matcher.text, done, matcher.begin())));
    for (int group = 1; group <= groups_in(pattern); group++)
      py_push(py, parts, group_of(matcher, group));
    done = matcher.end();
    return --left != 0;
  });
  if (!py.is_refused) py_push(py, parts, py_str(rest_of(text.text(), done)));
  return parts;
}

// `replacement` is a constant tuple of texts and the numbers of groups.
DEVICE_NOINLINE Py py_sub(Python& py, Py pattern, Py replacement, Py text, Py most) {
  PyText out{py};
  i64 done = 0, left = matches_wanted(py, most);
  for_each_match(py, pattern, text, [&](const Matcher& matcher) {
    out.append(between(matcher.text, done, matcher.begin()));
    PY_FOR (part, replacement)
      out.append((part.is(PyKind::STR) ? part : group_or_empty(matcher, int(part.word))).text());
    done = matcher.end();
    return --left != 0;
  });
  if (py.is_refused) return py_none();
  out.append(rest_of(text.text(), done));
  return out.done();
}
