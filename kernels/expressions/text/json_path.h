// Finds the value at a path of names and indexes, in one pass that also validates the document.
#pragma once
#include "expressions/text/json_tokens.h"

// One step of a path, from spark_gpu/expressions/text/json_paths.py. The names follow the steps.
struct JsonStep {
  i32 index;  // -1 for a name
  i32 name_at, name_size;
};

struct JsonSearch {
  static constexpr int DEEPEST = 1000, LONGEST_NAME = 50000;
  JsonReader reader;
  Str path;
  int path_length;
  int depth = 0;
  int followed = 0;  // how many of the open containers lie on the path
  i64 index = 0;     // of the next element in the last of those
  u64 is_object[DEEPEST / 64 + 1] = {};

  DEVICE bool in_object() const { return is_object[depth / 64] >> depth % 64 & 1; }
  DEVICE JsonStep step() const { return reinterpret_cast<const JsonStep*>(path.data)[depth - 1]; }

  DEVICE bool is_wanted(const JsonString& name) const {
    return step().index < 0 && name.is({path.data + step().name_at, step().name_size});
  }

  // Moves to the value of the next member or element, and says whether the path goes there.
  DEVICE bool start_item(bool& is_on_path) {
    is_on_path = followed == depth;
    if (!in_object()) {
      is_on_path = is_on_path && index++ == step().index && step().index >= 0;
      return true;
    }
    JsonString name;
    if (!reader.read_string(name) || name.is_longer_than(LONGEST_NAME) || !reader.take(':'))
      return false;
    is_on_path = is_on_path && is_wanted(name);
    // Spark treats a null member as absent, and goes on to any later member of that name.
    is_on_path &= reader.next() != 'n';
    return true;
  }

  DEVICE bool open(bool is_on_path) {
    if (++depth > DEEPEST) return false;
    const u64 bit = u64(1) << depth % 64;
    is_object[depth / 64] = (is_object[depth / 64] & ~bit) | (*reader.at == '{' ? bit : 0);
    reader.at++;
    if (is_on_path && depth <= path_length) followed = depth, index = 0;
    return true;
  }

  DEVICE void close_finished() {
    while (depth > 0 && reader.next() == (in_object() ? '}' : ']')) {
      reader.at++;
      // If the parent is an array, its wanted element has now been seen, so no later one matches.
      if (followed == depth--) followed = depth, index = i64(1) << 40;
    }
  }

  // Where the first value at the path starts, or -1. Text after the outermost value is not read.
  DEVICE i64 run() {
    const u8* const first = reader.at;
    i64 found = -1;
    for (bool is_on_path = true;;) {
      const u8 token = reader.next();
      if (is_on_path && depth == path_length && found < 0) found = reader.at - first;
      const bool opens = reader.opens(token);
      if (!(opens ? open(is_on_path) : reader.skip_scalar())) return -1;
      const int before_closing = depth;
      close_finished();
      if (depth == 0) return found;
      const bool is_first = opens && depth == before_closing;
      if (!(is_first || reader.take(',')) || !start_item(is_on_path)) return -1;
    }
  }
};

DEVICE_NOINLINE i64 find_in_json(Str text, Str path, int path_length) {
  return JsonSearch{JsonReader(text), path, path_length}.run();
}
