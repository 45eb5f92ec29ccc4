// get_json_object with any path, as Spark's evaluatePath gives it. json_path.h is quicker where the
// path is a constant of names and indexes.
#pragma once
#include "expressions/text/json_path.h"
#include "expressions/text/json_write.h"
#include "expressions/text/record_text.h"

// A step of the path, and its progress in the container that it is now walking.
struct PathStep {
  // Both of the last two are `[*]`. UNWRAPPED leaves out the brackets around a single match.
  enum Kind : u8 { NAME, INDEX, BRACKETED, UNWRAPPED };
  Str name;
  i64 index;
  i64 seen, matches;
  i64 start, bracket;  // the size of the output before its separator, and before its bracket
  Kind kind;
  bool follows_value;
};

struct JsonPath {
  // What happens to a value at the end of the path: a string loses its quotes, or an array its
  // brackets, or nothing.
  enum Style : u8 { RAW, FLATTENED, QUOTED };
  enum Outcome : u8 { VALID, NEVER_MATCHES, FAILS };
  PathStep* steps;
  int length = 0;
  Style style = RAW;
  bool is_buffered = false;  // Spark then writes through a Java string, which escapes less
};

// Follows Spark's grammar, which skips white space before some tokens and not before others.
struct PathParser {
  Str text;
  bool allows_question_marks;
  i64 at = 0;

  DEVICE u8 peek() const { return at < text.size ? text.data[at] : 0; }
  DEVICE bool take(u8 byte) { return peek() == byte && ++at; }

  DEVICE void skip_spaces() {
    while (peek() == ' ' || u32(peek() - '\t') <= '\r' - '\t') at++;
  }

  DEVICE bool take_after_spaces(const char* word) {
    const i64 start = at;
    for (skip_spaces(); *word && take(*word);) word++;
    if (*word) at = start;
    return !*word;
  }

  DEVICE bool take_name(u8 stop, u8 other_stop, Str& name) {
    skip_spaces();
    const i64 start = at;
    while (at < text.size && peek() != stop && peek() != other_stop) at++;
    name = between(text, start, at);
    return name.size > 0;
  }

  DEVICE bool take_index(i64& index, bool& overflows) {
    skip_spaces();
    const i64 start = at;
    for (index = 0; u32(peek() - '0') < 10; at++) {
      const i64 digit = peek() - '0';
      overflows |= index > (i64(~u64(0) >> 1) - digit) / 10;
      if (!overflows) index = index * 10 + digit;
    }
    return at > start;
  }

  // `path.steps` has room for a step for each two bytes of the text.
  DEVICE_NOINLINE JsonPath::Outcome parse(JsonPath& path) {
    if (!take('$')) return JsonPath::NEVER_MATCHES;
    bool has_any_name = false, overflows = false;
    for (PathStep step{};; step = {}) {
      PathParser rest = *this;
      if (rest.skip_spaces(); rest.at == text.size) break;
      if (take_after_spaces(".*") || take_after_spaces("['*']")) {
        has_any_name = true;
        continue;
      }
      bool is_read;
      if (take('.')) {
        is_read = take_name('.', '[', step.name);
      } else if (take_after_spaces("['")) {
        is_read = take_name('\'', allows_question_marks ? '\'' : '?', step.name) &&
                  take_after_spaces("']");
      } else if (take('[')) {
        step.kind = take('*') ? PathStep::BRACKETED : PathStep::INDEX;
        is_read = (step.kind != PathStep::INDEX || take_index(step.index, overflows)) && take(']');
      } else {
        is_read = false;
      }
      if (overflows) return JsonPath::FAILS;
      if (!is_read) return JsonPath::NEVER_MATCHES;
      path.steps[path.length++] = step;
    }
    // Spark parses `.*`, but its evaluator never matches it.
    if (has_any_name) return JsonPath::NEVER_MATCHES;
    choose_styles(path);
    return JsonPath::VALID;
  }

  // As in Hive, `[*][*]` goes down only one level, and flattens what it finds.
  static DEVICE void choose_styles(JsonPath& path) {
    const int parsed = path.length;
    path.length = 0;
    for (int at = 0; at < parsed; at++) {
      PathStep step = path.steps[at];
      const bool is_before_star = at + 1 < parsed && path.steps[at + 1].kind == PathStep::BRACKETED;
      if (step.kind == PathStep::INDEX && is_before_star) {
        path.style = JsonPath::QUOTED;
      } else if (step.kind == PathStep::BRACKETED && is_before_star) {
        path.style = JsonPath::FLATTENED, at++;
      } else if (step.kind == PathStep::BRACKETED && path.style != JsonPath::QUOTED) {
        step.kind = PathStep::UNWRAPPED, path.is_buffered = true;
        if (path.style == JsonPath::RAW) path.style = JsonPath::QUOTED;
      }
      path.steps[path.length++] = step;
    }
  }
};

// Walks a document that has been validated.
template <bool SHORTEST>
struct PathWalk {
  const JsonPath& path;
  JsonReader reader;
  TextWriter& out;
  i64 longest = 0;  // the output shrinks where a wildcard takes back what it wrote
  int open_arrays = 0;
  bool follows_value = false, is_writable = true;

  DEVICE void separate() {
    if (follows_value) out.put(open_arrays ? ',' : ' ');
    follows_value = true;
  }

  // Returns whether it wrote anything.
  DEVICE bool put_match() {
    if (path.style == JsonPath::RAW && reader.is_quote(reader.next())) {
      is_writable &= put_json_text(out, reader);
      return true;
    }
    bool is_written = false;
    int depth = 0;
    do {
      const u8 token = reader.next();
      if (path.style == JsonPath::FLATTENED && (token == '[' || token == ']' || token == ',')) {
        depth += int(token == '[') - int(token == ']');
        reader.at++;
      } else {
        separate();
        is_writable &= copy_json_value<SHORTEST>(out, reader, path.is_buffered);
        is_written = true;
      }
    } while (depth > 0);
    return is_written;
  }

  DEVICE void open(PathStep& step) {
    reader.at++;
    step.seen = step.matches = 0;
    if (step.kind < PathStep::BRACKETED) return;
    step.start = out.size, step.follows_value = follows_value;
    separate();
    step.bracket = out.size;
    out.put('[');
    open_arrays++, follows_value = false;
  }

  DEVICE void close(const PathStep& step) {
    reader.at++;
    if (step.kind < PathStep::BRACKETED) return;
    open_arrays--, follows_value = true;
    longest = larger(longest, out.size);
    if (step.kind == PathStep::BRACKETED || step.matches > 1) {
      out.put(']');
    } else if (step.matches == 0) {
      out.size = step.start, follows_value = step.follows_value;
    } else {
      const i64 end = smaller(out.size--, out.capacity);
      for (i64 at = step.bracket + 1; at < end; at++) out.bytes[at - 1] = out.bytes[at];
    }
  }

  // Moves to the value of the next member or element, and says whether the path goes there.
  DEVICE bool start_item(PathStep& step) {
    if (step.kind != PathStep::NAME)
      return step.kind != PathStep::INDEX || step.seen++ == step.index;
    const bool is_wanted = reader.name().is(step.name) && step.matches == 0;
    return reader.next() != 'n' && is_wanted;
  }

  // Returns whether anything matched.
  DEVICE bool run() {
    for (int level = 0;;) {
      bool matched = false;
      if (level == path.length) {
        matched = put_match();
        if (!is_writable) return false;
      } else if (reader.next() == (path.steps[level].kind == PathStep::NAME ? '{' : '[')) {
        open(path.steps[level++]);
      } else {
        reader.skip_value();
      }
      for (;;) {
        if (level == 0) return matched;
        PathStep& step = path.steps[level - 1];
        step.matches += matched;
        reader.take(',');
        const bool ends = reader.closes(reader.next());
        matched = ends && step.matches > 0;
        if (ends) {
          close(step), level--;
        } else if (start_item(step)) {
          break;
        } else {
          reader.skip_value();
        }
      }
    }
  }
};

// Jackson checks what follows a number or a word that is the whole document. `identifier_parts` has
// a bit for each UTF-16 unit that Java allows within an identifier.
DEVICE bool ends_cleanly(JsonReader reader, Str identifier_parts) {
  const u8 token = reader.next();
  if (reader.opens(token) || reader.is_quote(token)) return true;
  reader.skip_scalar();
  const Str rest{reader.at, reader.end - reader.at};
  if (rest.size == 0) return true;
  if (token < 'a') return reader.next(), reader.at > rest.data;
  const u32 point = first_point(rest);
  return point < '0' || point / 8 >= identifier_parts.size ||
         !(identifier_parts.data[point / 8] >> point % 8 & 1);
}

// Returns false if the arena ran out.
template <bool SHORTEST>
DEVICE_NOINLINE bool follow_json_path(Arena arena, Maybe<Str>& result, Str text,
                                      const JsonPath& path, Str identifier_parts) {
  if (find_in_json(text, {}, 0) < 0 || !ends_cleanly(JsonReader(text), identifier_parts))
    return true;
  return write_to_arena(arena, result.value, 0, [&](TextWriter& out) INLINED {
    PathWalk<SHORTEST> walk{path, JsonReader(text), out};
    result.present = walk.run();
    if (walk.longest > out.capacity) out.size = larger(out.size, walk.longest);
    if (!result.present) out.size = 0;
  });
}
