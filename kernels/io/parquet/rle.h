// Parquet's hybrid of run-length and bit-packed runs, which holds levels and dictionary indices.
#pragma once
#include "io/bytes.h"
#include "core/unaligned.h"

// Eight numbers of `width` bits fill `width` bytes.
constexpr int GROUP = 8;

DEVICE u32 packed_number(const u8* bytes, u64 bit, u32 mask) {
  return u32(load_unaligned<u64>(bytes + bit / 8) >> bit % 8) & mask;
}

// For a block of one lane: writes `base` plus each number, and finds the largest number.
class Unpacker {
 public:
  DEVICE Unpacker(u32 width, u32 base)
      : width(width), mask(u32((u64(1) << width) - 1)), base(base) {
    for (int nth = 0; nth < GROUP; nth++) {
      offsets[nth] = nth * width / 8;
      shifts[nth] = width <= 8 ? nth % 4 * width : nth * width % 8;
      maxima[nth] = 0;
    }
  }

  DEVICE void unpack(const u8* CPU_RESTRICT bytes, i64 count, u32* CPU_RESTRICT out) {
    const i64 groups = width <= 25 ? count / GROUP : 0;
    if (width <= 8) {
      for (i64 group = 0; group < groups; group++) {
        const u64 word = load_unaligned<u64>(bytes + group * width);
        const u32 low = u32(word), high = u32(word >> 4 * width);
        const u32 words[GROUP] = {low, low, low, low, high, high, high, high};
        store_group(words, out + group * GROUP);
      }
    } else {
      for (i64 group = 0; group < groups; group++) {
        u32 words[GROUP];
        for (int nth = 0; nth < GROUP; nth++) {
          words[nth] = load_unaligned<u32>(bytes + group * width + offsets[nth]);
        }
        store_group(words, out + group * GROUP);
      }
    }
    for (i64 at = groups * GROUP; at < count; at++) {
      out[at] = seen(packed_number(bytes, at * width, mask));
    }
  }

  DEVICE void repeat(u32 number, i64 count, u32* out) {
    const u32 value = seen(number);
    for (i64 at = 0; at < count; at++) out[at] = value;
  }

  DEVICE u32 largest() const {
    u32 result = maximum;
    for (int nth = 0; nth < GROUP; nth++) result = larger(result, maxima[nth]);
    return result;
  }

 private:
  DEVICE u32 seen(u32 number) {
    maximum = larger(maximum, number);
    return base + number;
  }

  // The same steps on eight words, which a CPU's compiler turns into vector instructions.
  DEVICE void store_group(const u32 (&words)[GROUP], u32* out) {
    for (int nth = 0; nth < GROUP; nth++) {
      const u32 number = words[nth] >> shifts[nth] & mask;
      maxima[nth] = larger(maxima[nth], number);
      out[nth] = base + number;
    }
  }

  const u32 width, mask, base;
  u32 offsets[GROUP], shifts[GROUP], maxima[GROUP];
  u32 maximum = 0;
};

struct Run {
  const u8* bytes;
  i64 count;
  u32 stride;  // in bits, from one number to the next: zero if the run repeats one number
  u32 bits;    // of a number
};

DEVICE bool read_run(Bytes& in, u32 width, Run& run) {
  u64 header;
  if (!in.varint(header) || header < 2 || header >> 31) return false;
  const i64 length = header >> 1;
  const bool is_packed = header & 1;
  run = {in.at, is_packed ? length * GROUP : length, is_packed ? width : 0,
         is_packed ? width : (width + 7) / 8 * 8};
  return in.skip(is_packed ? length * width : run.bits / 8);
}

DEVICE u32 low_bits(u32 bits) { return u32((u64(1) << bits) - 1); }

DEVICE bool expand_run_by_run(Bytes in, u32 width, i64 count, u32 base, u32* out, u32& largest) {
  Unpacker unpacker(width, base);
  Run run;
  for (i64 done = 0; done < count; done += run.count) {
    if (!read_run(in, width, run)) return false;
    const i64 wanted = smaller(run.count, count - done);
    if (run.stride) {
      unpacker.unpack(run.bytes, wanted, out + done);
    } else {
      unpacker.repeat(packed_number(run.bytes, 0, low_bits(run.bits)), wanted, out + done);
    }
  }
  largest = unpacker.largest();
  return true;
}

// Each lane takes one number of a tile, however short the runs are. All lanes read the headers of
// the tile's runs, and each keeps the one that holds its number.
DEVICE bool expand_in_tiles(Bytes in, u32 width, i64 count, u32 base, u32* out, u32& largest) {
  Run run{};
  i64 run_start = 0;
  ROLLED for (i64 tile = 0; tile < count; tile += BLOCK) {
    const i64 at = tile + lane_id();
    Run own = run;
    i64 own_start = run_start;
    while (run_start + run.count < smaller(count, tile + BLOCK)) {
      run_start += run.count;
      if (!read_run(in, width, run)) return false;
      if (at >= run_start) own = run, own_start = run_start;
    }
    if (at < count) {
      const u64 bits = load_bits(own.bytes, (at - own_start) * own.stride, own.bits);
      const u32 number = u32(bits) & low_bits(own.bits);
      largest = larger(largest, number);
      out[at] = base + number;
    }
  }
  return true;
}

// Writes `base` plus each of the first `count` numbers. Returns false if there are too few, or one
// is not below `limit`. A block's lanes call it together, and afterwards all see the numbers.
DEVICE_CPU_NOINLINE bool expand_runs(Bytes in, u32 width, i64 count, i64 limit, u32 base,
                                     u32* out) {
  u32 largest = 0;
  if (width == 0) {
    FOR_EACH_IN_BLOCK (at, count) out[at] = base;
  } else if constexpr (BLOCK == 1) {
    if (!expand_run_by_run(in, width, count, base, out, largest)) return false;
  } else {
    if (!expand_in_tiles(in, width, count, base, out, largest)) return false;
  }
  return !block_any(count > 0 && largest >= limit);
}
