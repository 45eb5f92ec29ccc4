// Tests several bytes of text at once. A test gives marks: a bit for each byte that passes it, with
// the first byte's bit lowest and MARK_BITS from one to the next.
#pragma once
#include "core/byte_search.h"

#if defined(HAS_C_LIBRARY) && defined(__SSE2__)
// One lane of an x86 processor takes 16 bytes, which may run past the end of an allocation.
struct ByteGroup {
  static constexpr int SIZE = 16, MARK_BITS = 1;
  using Vector = char __attribute__((vector_size(SIZE)));
  Vector bytes;

  DEVICE ByteGroup(const u8* at, i64) : bytes(load_unaligned<Vector>(at)) {}
  DEVICE u64 equal_to(u8 byte) const { return marks(Vector(bytes == char(byte))); }
  DEVICE u64 not_ascii() const { return marks(bytes); }
  DEVICE u64 control_or_not_ascii() const { return marks(Vector(bytes < ' ')); }
  static DEVICE u64 marks(Vector top_bits) { return u32(__builtin_ia32_pmovmskb128(top_bits)); }
};
#else
struct ByteGroup {
  static constexpr int SIZE = 8, MARK_BITS = 8;
  u64 bytes;

  // Only the first `count` bytes are real, and the others may pass any test.
  DEVICE ByteGroup(const u8* at, i64 count) : bytes(leading_bytes(at, count)) {}
  DEVICE u64 equal_to(u8 byte) const { return bytes_equal(bytes, byte); }
  DEVICE u64 not_ascii() const { return bytes & TOP_BITS; }
  DEVICE u64 control_or_not_ascii() const { return bytes_below(bytes, ' ') | not_ascii(); }
};
#endif

// The place of the first marked byte.
DEVICE int first_marked(u64 marks) { return trailing_zeros(marks) / ByteGroup::MARK_BITS; }

// Keeps the marks of the first `count` bytes. `count` is positive.
DEVICE u64 marks_within(u64 marks, i64 count) {
  return marks & ~u64(0) >> (64 - smaller(count * ByteGroup::MARK_BITS, 64));
}

// The first byte that `marks(group)` marks, or `end`.
template <class Marks>
DEVICE const u8* find_marked(const u8* at, const u8* end, Marks marks) {
  ROLLED for (; at < end; at += ByteGroup::SIZE) {
    if (const u64 found = marks(ByteGroup(at, end - at))) {
      return smaller(end, at + first_marked(found));
    }
  }
  return end;
}
