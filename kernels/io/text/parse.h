// Plain text, in which each line is a row as it stands.
#pragma once
#include "io/lines/records.h"

struct TextArgs {
  Records records;
};

KERNEL(parse_text, TextArgs) {
  parse_records<false>(args.records, LineVerdict::REFUSED, [&](const Record& record) INLINED {
    if (args.records.types[0].parts) record.store(0, record.text);
    return LineVerdict::ROW;
  });
}
