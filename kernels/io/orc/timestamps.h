// A timestamp is stored as seconds since 2015 began in the writer's time zone, and nanoseconds.
// It is read as the instant at which the clocks of the JVM's zone show what the writer's did.
#pragma once
#include "expressions/datetime/time_zone.h"
#include "io/orc/faults.h"

constexpr i64 START_OF_2015 = 1420070400;
// Spark rebases the instants before 1900 from the Julian calendar.
constexpr i64 START_OF_1900 = -2208988800;
// From here on the JVM's old and new classes for time zones may disagree. ORC uses the old.
constexpr i64 START_OF_2037 = 2114380800;
// More than any two offsets from UTC differ by.
constexpr i64 ZONE_MARGIN = 3 * SECONDS_PER_DAY;

struct JoinTimestampsArgs {
  i64* values;  // seconds, and then microseconds
  const i64* nanos;
  i64 count;
  const u8* writer_zone;
  const u8* reader_zone;  // the same pointer if the rules are the same
  const i64* literals;    // in seconds: what Spark's reader compares the column's statistics with
  i64 literal_count;
  u64* faults;
};

// The low three bits count the decimal zeros that were dropped, less one.
DEVICE i64 decode_nanos(i64 stored) {
  const int zeros = stored & 7;
  const i64 factor = (zeros ? 10 : 1) * (zeros & 1 ? 10 : 1) * (zeros & 2 ? 100 : 1);
  return (stored >> 3) * factor * (zeros & 4 ? 10000 : 1);
}

DEVICE bool has_fixed_offset(RuledZone zone) {
  const ZoneTable head = *reinterpret_cast<const ZoneTable*>(zone.table);
  return head.transitions == 1 && head.rules == 0;
}

DEVICE bool changes_near(RuledZone zone, i64 second) {
  return zone.latest(second + ZONE_MARGIN, false).at > second - ZONE_MARGIN;
}

KERNEL(join_timestamps, JoinTimestampsArgs) {
  const RuledZone writer(args.writer_zone), reader(args.reader_zone);
  const auto offset = [](RuledZone zone, i64 second) { return zone.latest(second, false).after; };
  const i64 base = START_OF_2015 - writer.latest(START_OF_2015, true).after;
  const bool are_fixed = has_fixed_offset(writer) && has_fixed_offset(reader);
  const bool has_one_shift = are_fixed || writer.table == reader.table;
  const i64 shift = offset(writer, 0) - offset(reader, 0);
  bool is_odd = false;
  FOR_EACH (at, args.count) {
    const i64 nanos = decode_nanos(args.nanos[at]);
    i64 second = args.values[at] + base;
    // Writers round the seconds toward zero, but only if there is a whole millisecond.
    second -= second < 0 && nanos > 999999;
    is_odd |= nanos > 999999999 || second < START_OF_1900 + ZONE_MARGIN;
    if (has_one_shift) {
      second += shift;
    } else {
      is_odd |= second >= START_OF_2037;
      const i64 on_the_clock = second + offset(writer, second);
      second = on_the_clock - offset(reader, on_the_clock - offset(reader, second));
    }
    args.values[at] = second * MICROS_PER_SECOND + nanos / 1000;
  }
  report(args.faults, ODD_TIMESTAMP, is_odd);

  // Statistics hold the time on the clock, which near a change of offset names the wrong instant.
  FOR_EACH (at, args.literal_count) {
    const i64 second = args.literals[at];
    report(args.faults, MISJUDGED, changes_near(writer, second) || changes_near(reader, second));
  }
}
