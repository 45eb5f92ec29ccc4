// Room for a lane's new strings and nested values, whose sizes it knows only once it writes them.
#pragma once
#include "core/arena.h"
#include "core/values.h"

struct Slab {
  static constexpr i64 LARGEST_VALUE = 16 << 20;
  // A GPU's lane writes a small value in its own memory, and then stores it in whole units.
  static constexpr int UNIT = BLOCK == 1 ? 1 : sizeof(u128), DRAFT_BYTES = 512;
  Arena arena;
  u8* at = nullptr;
  i64 left = 0;
  bool is_exhausted = false;

  // `writer(to, capacity)` gives the value's size, or more than `capacity` if it needs more room,
  // or -1 to refuse it. `guess` is positive.
  template <class Writer>
  DEVICE bool write(i64 guess, Str& value, Writer writer) {
    u128 draft[DRAFT_BYTES / sizeof(u128)];
    for (bool is_draft = BLOCK > 1; is_draft || reserve(smaller(guess, LARGEST_VALUE));) {
      const i64 capacity = is_draft ? DRAFT_BYTES : smaller(left, LARGEST_VALUE);
      const i64 size = writer(is_draft ? reinterpret_cast<u8*>(draft) : at, capacity);
      if (size < 0 || (size > capacity && capacity == LARGEST_VALUE)) break;
      if (size > capacity) {
        guess = larger(guess, 4 * capacity), is_draft = false;
        continue;
      }
      if (is_draft) {
        if (!reserve(larger(size, 1))) break;
        ROLLED for (i64 unit = 0; unit * UNIT < size; unit++) {
          reinterpret_cast<u128*>(at)[unit] = draft[unit];
        }
      }
      value = {at, size};
      at += in_units(size), left -= in_units(size);
      return true;
    }
    return false;
  }

 private:
  static DEVICE i64 in_units(i64 size) { return (size + UNIT - 1) / UNIT * UNIT; }

  // What is left over serves the lane's later values, of which a GPU's lane has only a few.
  DEVICE bool reserve(i64 size) {
    if (left >= size) return true;
    left = in_units(size + (BLOCK == 1 ? 16 << 10 : size / 2));
    at = arena.allocate(left);
    if (!at) left = 0, is_exhausted = true;
    return at;
  }
};
