// Finds members of the outermost object by name, as json_tuple does.
#pragma once
#include "expressions/text/json_path.h"
#include "expressions/text/json_write.h"
#include "core/nested_value.h"

struct JsonMember {
  Maybe<Str> name;
  i64 start = -1;  // where the last non-null value of that name starts
};

// Returns false where Spark gives a row of nulls: the document is malformed, is not an object, or
// has a requested string that Jackson cannot write.
DEVICE_NOINLINE bool find_members(Str text, JsonMember* members, int count) {
  JsonReader reader(text);
  if (reader.next() != '{' || find_in_json(text, {}, 0) < 0) return false;
  for (reader.at++; reader.is_quote(reader.next()); reader.take(',')) {
    const JsonString name = reader.name();
    const u8 token = reader.next();
    for (JsonMember* member = members; member < members + count && token != 'n'; member++) {
      if (!member->name.present || !name.is(member->name.value)) continue;
      member->start = reader.at - text.data;
      JsonReader value = reader;
      TextWriter discarded;
      if (reader.is_quote(token) && !put_json_text(discarded, value)) return false;
    }
    reader.skip_value();
  }
  return true;
}
