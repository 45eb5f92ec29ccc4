// Lets each lane take any item of several spans that lie end to end, however uneven they are.
#pragma once
#include "prelude.h"

// `first(span)` is a span's first item, and is zero for the first span.
template <class First>
DEVICE i64 span_holding(i64 item, i64 spans, First first) {
  i64 low = 0;
  for (i64 left = spans; left > 1; left -= left / 2) {
    if (first(low + left / 2) <= item) low += left / 2;
  }
  return low;
}
