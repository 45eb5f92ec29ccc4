// The runs of all of ORC's run-length encodings, brought to one form.
#pragma once
#include "io/orc/numbers.h"

enum Coding : i64 {
  RLE_V1,
  RLE_V2,
  BYTE_RLE,
  BIT_RLE,  // the same, with eight values in each byte
  VARINTS,  // no runs at all, for the digits of decimals
  // These two read nothing. They stand in for a stream that only other stripes of a batch have.
  ONES,
  COUNTING,
};

enum class Shape : u8 {
  LINEAR,         // base + nth * step
  PACKED,         // bit-packed values
  PATCHED,        // base + packed values, of which a few get their high bits from a list after them
  DELTAS,         // base, then base + step, then packed distances in the direction of that step
  REPEATED_BITS,  // the bits of the byte `base`, again and again
  LITERALS,       // varints follow, which `size` leaves out
};

struct Run {
  i64 size;  // in bytes
  u64 base, step;
  const u8* packed;
  i32 count;
  Shape shape;
  u8 width;
  u8 patches, patch_width, entry_width;  // an entry is a gap, followed by a patch
};

DEVICE u32 packed_bytes(u32 count, u32 width) { return (count * width + 7) / 8; }

DEVICE u32 width_of_code(u32 code) {
  return code < 24 ? code + 1 : code < 28 ? 2 * code - 22 : 8 * code - 184;
}

// The least width that has a code.
DEVICE u32 coded_width(u32 bits) {
  return bits <= 24 ? bits : bits <= 32 ? (bits + 1) & ~1u : (bits + 7) & ~7u;
}

// Reads a varint that follows the run's bytes so far.
DEVICE u64 take_varint(Run& run, Bytes in, bool is_signed) {
  u64 value = 0;
  if (run.size <= in.left()) run.size += read_varint({in.at + run.size, in.end}, value);
  return is_signed ? unzigzag(value) : value;
}

DEVICE Run run_of_v2(Bytes in, bool is_signed) {
  enum { SHORT_REPEAT, DIRECT, PATCHED_BASE, DELTA };
  const u32 header = load_number<u32>(in.at), kind = header >> 6 & 3, code = header >> 1 & 31;
  Run run{};
  run.count = ((header & 1) << 8 | (header >> 8 & 255)) + 1;
  run.width = u8(width_of_code(code));
  run.size = 2;
  u32 packed_count = run.count;
  if (kind == SHORT_REPEAT) {
    const u32 bytes = (header >> 3 & 7) + 1;
    const u64 value = unpack(in.at + 1, 0, 8 * bytes);
    run.base = is_signed ? unzigzag(value) : value;
    run.count = (header & 7) + 3;
    run.size = 1 + bytes;
    return run;
  } else if (kind == DIRECT) {
    run.shape = Shape::PACKED;
  } else if (kind == DELTA) {
    run.base = take_varint(run, in, is_signed);
    run.step = take_varint(run, in, true);
    if (code == 0) return run;
    if (run.count < 2) return run.size = UNSOUND, run;
    run.shape = Shape::DELTAS;
    packed_count -= 2;
  } else {
    const u32 base_bits = 8 * ((header >> 21 & 7) + 1);
    run.shape = Shape::PATCHED;
    run.patch_width = u8(width_of_code(header >> 16 & 31));
    run.entry_width = u8(coded_width(run.patch_width + (header >> 29) + 1));
    run.patches = header >> 24 & 31;
    run.size = 4 + base_bits / 8;
    if (run.size > in.left() || run.entry_width > 64) return run.size = UNSOUND, run;
    const u64 stored = unpack(in.at + 4, 0, base_bits), sign = u64(1) << (base_bits - 1);
    run.base = stored & sign ? 0 - (stored - sign) : stored;
  }
  run.packed = in.at + smaller(run.size, in.left());
  run.size += packed_bytes(packed_count, run.width) + packed_bytes(run.patches, run.entry_width);
  return run;
}

// Version 1 of the integers' encoding has the same control byte as that of bytes.
DEVICE Run run_of_v1(Bytes in, Coding coding, bool is_signed) {
  const u32 header = load_number<u32>(in.at), control = header & 255, next = header >> 8 & 255;
  const bool repeats = control < 128;
  Run run{};
  run.count = repeats ? control + 3 : 256 - control;
  run.size = repeats ? 2 : 1;
  if (coding == RLE_V1) {
    run.shape = repeats ? Shape::LINEAR : Shape::LITERALS;
    run.step = i8(next);
    if (repeats) run.base = take_varint(run, in, is_signed);
    return run;
  }
  run.base = next;
  run.packed = in.at + 1;
  run.size += repeats ? 0 : run.count;
  run.width = coding == BIT_RLE ? 1 : 8;
  run.shape = !repeats ? Shape::PACKED : coding == BIT_RLE ? Shape::REPEATED_BITS : Shape::LINEAR;
  run.count *= coding == BIT_RLE ? 8 : 1;
  return run;
}

// `in` is not empty. Use nothing but the run's size until `is_sound` has passed it.
DEVICE Run run_at(Bytes in, Coding coding, bool is_signed) {
  return coding == RLE_V2 ? run_of_v2(in, is_signed) : run_of_v1(in, coding, is_signed);
}

struct Patch {
  u64 gap, bits;  // the gap counts from the previous patch
};

DEVICE Patch patch_at(const Run& run, u32 nth) {
  const u64 entry = unpack(run.packed + packed_bytes(run.count, run.width), nth, run.entry_width);
  return {entry >> run.patch_width, entry & ((u64(1) << run.patch_width) - 1)};
}

// Also refuses the lists of patches on which Java's reader fails, or stops patching.
DEVICE bool is_sound(const Run& run, i64 left) {
  if (run.size > left) return false;
  if (run.shape != Shape::PATCHED) return true;
  if (!run.patches || run.width == 64) return false;
  Patch patch{};
  ROLLED for (u32 nth = 0; nth < run.patches; nth++) {
    patch = patch_at(run, nth);
    if (patch.gap > 255 || (nth && !patch.gap)) return false;
  }
  const bool only_bridges_a_gap = patch.gap == 255 && !patch.bits;
  return !only_bridges_a_gap;
}

// A value, or else its distance from the value before. A prefix sum of terms gives the values.
struct Term {
  u64 value;
  bool is_absolute;
};

struct AddTerms {
  DEVICE Term operator()(Term left, Term right) const {
    return right.is_absolute ? right : Term{left.value + right.value, left.is_absolute};
  }
};

DEVICE Term term_at(const Run& run, Shape shape, u32 nth, bool is_signed) {
  if (shape == Shape::LINEAR) return {run.base + nth * run.step, true};
  if (shape == Shape::REPEATED_BITS) return {run.base >> (7 - nth % 8) & 1, true};
  if (shape == Shape::DELTAS && nth < 2) return {nth ? run.step : run.base, nth == 0};
  u64 bits = unpack(run.packed, shape == Shape::DELTAS ? nth - 2 : nth, run.width);
  if (shape == Shape::PACKED) return {is_signed ? unzigzag(bits) : bits, true};
  if (shape == Shape::DELTAS) return {i64(run.step) < 0 ? 0 - bits : bits, false};
  u64 position = 0;
  ROLLED for (u32 at = 0; at < run.patches && position <= nth; at++) {
    const Patch patch = patch_at(run, at);
    position += patch.gap;
    if (position == nth) bits |= patch.bits << run.width;
  }
  return {run.base + bits, true};
}
