// Cuts text into lines as Hadoop does: a line ends at LF, CR or CRLF, or where the text ends.
#pragma once
#include "core/byte_group.h"
#include "core/prefix_sum.h"

// A lane takes as many bytes as one word has marks for.
constexpr int LANE_BYTES = 64 / ByteGroup::MARK_BITS;

// Marks, in the group that starts at `at`, each byte that is the last of its line.
DEVICE u64 line_ends(Str text, i64 at) {
  constexpr int STEP = ByteGroup::MARK_BITS;
  const i64 left = text.size - at;
  u64 feeds = 0, returns = 0;
  for (int first = 0; first < LANE_BYTES; first += ByteGroup::SIZE) {
    if (first >= left) break;
    const ByteGroup group(text.data + at + first, left - first);
    feeds |= group.equal_to('\n') << STEP * first;
    returns |= group.equal_to('\r') << STEP * first;
  }
  returns &= ~(feeds >> STEP);
  if (left <= LANE_BYTES) return marks_within(feeds | returns, left) | u64(1) << (STEP * left - 1);
  if (returns >> 63 && text.data[at + LANE_BYTES] == '\n') returns = returns << 1 >> 1;
  return feeds | returns;
}

struct SplitArgs {
  Str text;
  i64* lines_by_block;
  i32 *text_ends, *next_starts;  // for each line
};

DEVICE Span groups_of_block(Str text) {
  return block_span((text.size + LANE_BYTES - 1) / LANE_BYTES);
}

KERNEL(count_lines, SplitArgs) {
  const Span groups = groups_of_block(args.text);
  const i64 lines = sum_over(groups.begin, groups.end, [&](i64 group) INLINED {
    return count_ones(line_ends(args.text, LANE_BYTES * group));
  });
  if (lane_id() == 0) args.lines_by_block[block_id()] = lines;
}

KERNEL(find_lines, SplitArgs) {
  const Span groups = groups_of_block(args.text);
  const u8* const text = args.text.data;
  u64 marks = 0;
  block_prefix_sum(
      groups.begin, groups.end, sum_of_earlier_blocks(args.lines_by_block),
      [&](i64 group)
          INLINED { return count_ones(marks = line_ends(args.text, LANE_BYTES * group)); },
      [&](i64 group, i64 line) INLINED {
        for (; marks; marks &= marks - 1) {
          const i32 last = i32(LANE_BYTES * group + first_marked(marks));
          const int ending =
              text[last] == '\n' ? 1 + (last > 0 && text[last - 1] == '\r') : text[last] == '\r';
          args.text_ends[line] = last + 1 - ending;
          args.next_starts[line++] = last + 1;
        }
      });
}

struct ViewArgs {
  const u8* text;
  const i32 *text_ends, *next_starts;
  i64 count;
  Str* lines;
};

KERNEL(view_lines, ViewArgs) {
  FOR_EACH (line, args.count) {
    const i32 begin = line ? args.next_starts[line - 1] : 0;
    args.lines[line] = {args.text + begin, args.text_ends[line] - begin};
  }
}
