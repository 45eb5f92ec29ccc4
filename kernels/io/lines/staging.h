// Copies a block's lines to shared memory. A parser reads its line in small steps, and in global
// memory each of those would cost a sector for every lane.
#pragma once
#include "core/spans.h"
#include "core/values.h"

constexpr int STAGED_BYTES = 44 << 10;

// The first `lanes` lanes each have a `text`. Returns how many of those may now be parsed, and
// points them to their copies. All lanes of the block call this together.
//
// Where not all lines fit, it takes whole waves, so that a wave is either busy or asleep. Where not
// even one wave's fit, the lines stay where they are.
DEVICE int stage_lines(Str& text, int lanes) {
  constexpr int UNIT = sizeof(u128), ROOM = STAGED_BYTES / UNIT;
  SHARED(u128[ROOM + 1], copies);  // a parser may read a word past the end of its line
  SHARED(const u128* [BLOCK], sources);
  SHARED(i32[BLOCK + 1], starts);
  const int misalignment = u64(text.data) % UNIT;
  const int units =
      int(smaller(text.size ? (misalignment + text.size + UNIT - 1) / UNIT : 0, ROOM + 1));
  int total;
  const int start = block_exclusive_sum(units, total);
  const int taken = total <= ROOM ? lanes : block_sum(int(start + units <= ROOM)) / WAVE * WAVE;
  if (taken == 0) return lanes;

  barrier();  // until here, other lanes may be parsing the last copies
  sources[lane_id()] = reinterpret_cast<const u128*>(text.data - misalignment);
  starts[lane_id() + 1] = start + units;
  if (lane_id() == 0) starts[0] = 0;
  barrier();
  FOR_EACH_IN_BLOCK (unit, starts[taken]) {
    const i64 line = span_holding(unit, taken, [&](i64 each) INLINED { return starts[each]; });
    copies[unit] = sources[line][unit - starts[line]];
  }
  barrier();
  if (lane_id() < taken && units) text.data = reinterpret_cast<u8*>(copies + start) + misalignment;
  return taken;
}
