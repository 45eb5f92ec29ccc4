// Python's values, for compiled UDFs. docs/internals/udf-compiler.md describes the whole.
//
// An operation that is unsure of Python's answer, or on which Python raises, refuses the row, and
// the real function then answers it. The code runs on until its next loop, so every operation must
// be safe for operands of any kind.
#pragma once
#include "core/arena.h"
#include "core/values.h"

// The kinds from LIST on have `PyItems`.
enum class PyKind : i32 {
  ABSENT,  // an unbound variable, or an argument that was left out
  NONE,
  BOOL,
  INT,
  FLOAT,
  STR,
  DATE,  // days since 1970
  DAYS,  // a timedelta of whole days
  LIST,
  TUPLE,
  SET,
  DICT,      // keys and values in turn
  MATCH,     // a dict from each group's number and name to its text
  VIEW,      // a range, or a dict's keys, values or items
  ITERATOR,  // a generator, zip or the like, which has been run to its end already
};

struct PyItems;

struct Py {
  u64 word;
  i32 size;  // a string's bytes, a loop's position in its items, or the groups of a match
  PyKind kind;

  DEVICE bool is(PyKind wanted) const { return kind == wanted; }
  DEVICE bool is_missing() const { return kind <= PyKind::NONE; }
  DEVICE bool is_integer() const { return is(PyKind::INT) || is(PyKind::BOOL); }
  DEVICE bool is_number() const { return is_integer() || is(PyKind::FLOAT); }
  DEVICE bool is_sequence() const { return is(PyKind::LIST) || is(PyKind::TUPLE); }
  DEVICE bool has_items() const { return kind >= PyKind::LIST; }

  DEVICE i64 integer() const { return i64(word); }
  DEVICE f64 number() const { return is(PyKind::FLOAT) ? bit_cast<f64>(word) : f64(integer()); }
  DEVICE Str text() const { return {reinterpret_cast<const u8*>(word), size}; }
  DEVICE PyItems& items() const { return *reinterpret_cast<PyItems*>(word); }
};

enum class PyAccess : i64 {
  FREE,
  READ_ONLY,  // an argument, or something that an iterator has copied and would have to follow
  CONSTANT,   // all lanes share it
  USED_UP,    // an iterator that has been taken once
};

struct PyItems {
  Py* values;
  i32 count, capacity;
  PyAccess access;
  // A long constant has a hash table of its strings and integers, as positions, or -1 if empty.
  const i16* slots = nullptr;
  i64 slot_count = 0;
};

DEVICE Py py_none() { return {0, 0, PyKind::NONE}; }
DEVICE Py py_bool(bool value) { return {value, 0, PyKind::BOOL}; }
DEVICE Py py_int(i64 value) { return {u64(value), 0, PyKind::INT}; }
DEVICE Py py_float(f64 value) { return {bit_cast<u64>(value), 0, PyKind::FLOAT}; }
DEVICE Py py_str(Str text) { return {u64(text.data), i32(text.size), PyKind::STR}; }

DEVICE void py_swap(Py& a, Py& b) {
  const Py first = a;
  a = b, b = first;
}

// What one lane needs to run a function. Nothing that a row allocates outlives the row.
class Python {
 public:
  bool is_refused = false;
  bool is_exhausted = false;  // the arena, which the host then enlarges

  DEVICE Python(Arena arena, const Py* constants) : arena(arena), constants(constants) {}

  DEVICE void start_row() { is_refused = false, used = allocated = steps = longest = 0; }

  DEVICE void note_size(i64 bytes) { longest = larger(longest, bytes); }

  DEVICE Py constant(int number, PyKind kind) const {
    return {constants[number].word, constants[number].size, kind};
  }

  DEVICE Py refuse() {
    is_refused = true;
    return py_none();
  }

  DEVICE bool require(bool condition) {
    is_refused |= !condition;
    return condition;
  }

  DEVICE Py bound(Py variable) { return variable.is(PyKind::ABSENT) ? refuse() : variable; }

  // Whether a loop may go on. Spark can cancel an endless one only in the real function. Any step
  // may scan the row's longest string.
  DEVICE bool step(i64 work = 1) {
    return require((steps += work + longest / 256) < MOST_STEPS) && !is_refused;
  }

  // Null if the row is refused.
  template <class T>
  DEVICE T* allocate(i64 count) {
    const i64 size = (count * i64(sizeof(T)) + 15) & -16;
    if (!require(count < MOST_BYTES && (allocated += size) < MOST_BYTES)) return nullptr;
    if (sizeof(T) == 1) note_size(count);
    if (used + size >= capacity && !grow()) return nullptr;
    return reinterpret_cast<T*>(memory + (used += size) - size);
  }

 private:
  static constexpr i64 MOST_STEPS = 1 << 20, MOST_BYTES = 1 << 20;

  // The new memory would hold the whole row so far, so later rows seldom need more.
  DEVICE_NOINLINE bool grow() {
    used = 0, capacity = 2 * allocated + 256;
    memory = arena.allocate(capacity + 16);
    if (!memory) is_exhausted = true, capacity = 0;
    memory = reinterpret_cast<u8*>((u64(memory) + 15) & -16);
    return require(capacity);
  }

  Arena arena;
  const Py* constants;
  u8* memory = nullptr;
  i64 capacity = 0, used = 0, allocated = 0, steps = 0, longest = 0;
};

DEVICE_NOINLINE Py py_new(Python& py, PyKind kind, i64 capacity) {
  PyItems* const items = py.allocate<PyItems>(1);
  Py* const values = py.allocate<Py>(capacity);
  if (!items || !values) return py.refuse();
  *items = {values, 0, i32(capacity), PyAccess::FREE};
  return {u64(items), 0, kind};
}

DEVICE bool may_change(Python& py, Py container, PyKind kind) {
  return py.require(container.is(kind) && container.items().access == PyAccess::FREE);
}

// For a container that is being built.
DEVICE_NOINLINE void py_push(Python& py, Py container, Py value) {
  if (!container.has_items()) return;
  PyItems& items = container.items();
  if (items.count == items.capacity) {
    Py* const values = py.allocate<Py>(2 * items.count + 4);
    if (!values) return;
    for (int at = 0; at < items.count; at++) values[at] = items.values[at];
    items.values = values, items.capacity = 2 * items.count + 4;
  }
  items.values[items.count++] = value;
}

template <class... Values>
DEVICE Py py_build(Python& py, PyKind kind, Values... values) {
  const Py built = py_new(py, kind, sizeof...(values));
  (py_push(py, built, values), ...);
  return built;
}

// A string that grows at its end.
struct PyText {
  Python& py;
  u8* bytes = nullptr;
  i64 size = 0, capacity = 0;

  DEVICE_NOINLINE bool reserve(i64 more) {
    if (bytes && size + more <= capacity) return true;
    u8* const larger_bytes = py.allocate<u8>(2 * size + more + 16);
    if (!larger_bytes) return false;
    copy_bytes(larger_bytes, bytes, size);
    bytes = larger_bytes, capacity = 2 * size + more + 16;
    return true;
  }

  DEVICE void put(u8 byte) {
    if (size < capacity || reserve(1)) bytes[size++] = byte;
  }

  DEVICE_NOINLINE void append(Str text) {
    if (!reserve(text.size)) return;
    copy_bytes(bytes + size, text.data, text.size);
    size += text.size;
  }

  DEVICE void append(const char* word) {
    while (*word) put(*word++);
  }

  DEVICE void repeat(u8 byte, i64 count) {
    if (count > 0 && reserve(count)) {
      for (; count > 0; count--) bytes[size++] = byte;
    }
  }

  DEVICE Py done() { return reserve(0) ? py_str({bytes, size}) : py.refuse(); }
};
