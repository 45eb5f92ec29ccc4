// Walks standard JSON. Whatever Spark's options add to that is refused.
#pragma once
#include "expressions/text/json_tokens.h"

struct JsonCursor : JsonTokens<false> {
  // Each is well within Jackson's own limit.
  static constexpr int LONGEST_NAME = 10000, DEEPEST = 64;

  // A function that is not inlined gives the position after what it has read, or null for a
  // refusal. A cursor that it took by reference could not stay in registers.
  DEVICE bool move_to(const u8* position) { return position && (at = position); }

  // Stops at the first byte of the member's value. Some releases of Jackson check the surrogates
  // of a name, even in an object that is skipped.
  DEVICE bool read_name(JsonString& name) {
    return read_string(name) && name.text.size <= LONGEST_NAME && !name.has_surrogates &&
           take(':') && next();
  }

  // Checks the value as it goes, as Jackson does.
  DEVICE bool skip_value() { return move_to(after_value(*this)); }

 private:
  static DEVICE_NOINLINE const u8* after_value(JsonCursor cursor) {
    u64 is_object = 0;  // a bit for each open container, with the innermost lowest
    JsonString name;
    for (int depth = 0;;) {
      const u8 token = cursor.next();
      cursor.at += opens(token);
      if (opens(token) && !cursor.take(closing(token))) {
        if (++depth > DEEPEST) return nullptr;
        is_object = is_object << 1 | (token == '{');
      } else {
        if (!opens(token) && !cursor.skip_scalar()) return nullptr;
        for (; depth > 0 && !cursor.take(','); depth--, is_object >>= 1) {
          if (!cursor.take(is_object & 1 ? '}' : ']')) return nullptr;
        }
        if (depth == 0) return cursor.at;
      }
      if (is_object & 1 && !cursor.read_name(name)) return nullptr;
    }
  }
};
