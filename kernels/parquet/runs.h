// Parquet's hybrid of run-length and bit-packed runs, which holds levels and dictionary indices.
#pragma once
#include "parquet/bytes.h"

// Eight numbers of `width` bits fill `width` bytes.
constexpr int GROUP = 8;

DEVICE u32 packed_number(const u8* bytes, u64 bit, u32 mask) {
  return u32(load_unaligned<u64>(bytes + bit / 8) >> bit % 8) & mask;
}

// Writes `base` plus each number, and finds this lane's largest number.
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

  DEVICE void unpack(const u8* __restrict__ bytes, i64 count, u32* __restrict__ out) {
    const i64 groups = width <= 25 ? count / GROUP : 0;
    if (width <= 8) {
      FOR_EACH_IN_WAVE(group, groups) {
        const u64 word = load_unaligned<u64>(bytes + group * width);
        const u32 low = u32(word), high = u32(word >> 4 * width);
        const u32 words[GROUP] = {low, low, low, low, high, high, high, high};
        store_group(words, out + group * GROUP);
      }
    } else {
      FOR_EACH_IN_WAVE(group, groups) {
        u32 words[GROUP];
        for (int nth = 0; nth < GROUP; nth++) {
          words[nth] = load_unaligned<u32>(bytes + group * width + offsets[nth]);
        }
        store_group(words, out + group * GROUP);
      }
    }
    FOR_EACH_IN_WAVE(rest, count - groups * GROUP) {
      const i64 at = groups * GROUP + rest;
      out[at] = seen(packed_number(bytes, at * width, mask));
    }
  }

  DEVICE void repeat(u32 number, i64 count, u32* out) {
    const u32 value = seen(number);
    FOR_EACH_IN_WAVE(at, count) out[at] = value;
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

// Writes `base` plus each of the first `count` numbers. Whether they exist and are below `limit`.
DEVICE_CPU_NOINLINE bool expand_runs(Bytes in, u32 width, i64 count, i64 limit, u32 base,
                                     u32* out) {
  Unpacker unpacker(width, base);
  if (width == 0) unpacker.repeat(0, count, out);
  for (i64 done = width ? 0 : count; done < count;) {
    u64 header;
    if (!in.varint(header) || header < 2 || header >> 31) return false;
    const u8* run = in.at;
    const bool is_packed = header & 1;
    const i64 size = smaller(i64(header >> 1) * (is_packed ? GROUP : 1), count - done);
    if (is_packed) {
      if (!in.skip((header >> 1) * width)) return false;
      unpacker.unpack(run, size, out + done);
    } else {
      const u32 bytes = (width + 7) / 8;
      if (!in.skip(bytes)) return false;
      unpacker.repeat(packed_number(run, 0, u32((u64(1) << 8 * bytes) - 1)), size, out + done);
    }
    done += size;
  }
  wave_sync();
  return !wave_ballot(count > 0 && unpacker.largest() >= limit);
}
