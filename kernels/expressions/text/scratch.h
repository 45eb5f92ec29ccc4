// Working memory that grows with a row's input: the lane's own, or else from the arena.
#pragma once
#include "nested/build.h"

template <class T, int ROOM>
struct Scratch {
  T* items;
  T room[ROOM];

  // False if the arena ran out.
  DEVICE bool reserve(Arena arena, i64 count) {
    items = count <= ROOM ? room : allocate_aligned<T>(arena, count);
    return items;
  }
};
