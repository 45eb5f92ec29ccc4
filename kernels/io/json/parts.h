// Builds a nested value, laid out as core/nested_value.h describes, from parts in JSON's order.
//
// A value starts with an offset for each part, but an array's length is known only at its end, and
// fields come in any order. So parts are written as they come, with a note for each on a stack at
// the far end of the buffer. Closing a container moves its parts to their places.
#pragma once
#include "columnar/type_table.h"

struct Container {
  const TypeNode* type;
  i64 start, notes;  // the buffer's `size` and `limit` when it was opened
  i64 part_start;
  i32 field;  // of a struct: the latest, and whether any has come after a later one
  bool is_shuffled;
};

// A false result means that `size` has passed `limit`, unless a function says otherwise.
struct PartBuffer {
  // Until a struct is closed, its offsets are the sizes of its fields.
  static constexpr u32 ABSENT = ~u32(0);
  u8* bytes;
  i64 limit;
  i64 size = 0;

  DEVICE bool grow(i64 more) { return (size += more) <= limit; }

  DEVICE bool open(const TypeNode& type, Container& container) {
    container = {&type, size, limit, size, -1, false};
    if (type.kind != TypeKind::STRUCT) return true;
    if (!grow(4 * type.parts)) return false;
    ROLLED for (i64 at = container.start; at < size; at += 4) set(at, ABSENT);
    return true;
  }

  // Also false for a field that has come before.
  DEVICE bool start_field(Container& container, i32 field) {
    container.is_shuffled |= field < container.field;
    container.field = field;
    return get(container.start + 4 * field) == ABSENT;
  }

  // A struct's note is the field, and any other's is the part's size.
  DEVICE bool end_part(Container& container, bool is_present) {
    u32 note = is_present ? u32(size - container.part_start) : NULL_PART;
    if (container.type->kind == TypeKind::STRUCT) {
      set(container.start + 4 * container.field, note);
      note = container.field;
    }
    container.part_start = size;
    if ((limit -= 4) < size) return false;
    set(limit, note);
    return true;
  }

  DEVICE bool close(const Container& container) {
    const TypeKind kind = container.type->kind;
    const bool is_closed = kind == TypeKind::STRUCT
                               ? close_struct(container)
                               : close_arrays(container, kind == TypeKind::MAP);
    if (is_closed) limit = container.notes;
    return is_closed;
  }

 private:
  DEVICE u32 get(i64 at) const { return load_unaligned<u32>(bytes + at); }
  DEVICE void set(i64 at, u32 entry) const { store_unaligned(bytes + at, entry); }
  static DEVICE u32 size_in(u32 entry) { return entry & NULL_PART ? 0 : entry; }

  // Copies the parts from `first` on to the free room, and grows the value by `more`. Gives where
  // the copy is, or null.
  DEVICE const u8* set_aside(i64 first, i64 more) {
    const i64 count = size - first;
    if (!grow(more + count)) return nullptr;
    size -= count;
    copy_bytes(bytes + size, bytes + first, count);
    return bytes + size;
  }

  DEVICE bool close_struct(const Container& container) {
    const i64 start = container.start, first = start + 4 * container.type->parts;
    u32 offset = u32(first - start);
    ROLLED for (i64 at = start; at < first; at += 4) {
      const u32 entry = get(at);
      set(at, offset | (entry & NULL_PART));
      offset += size_in(entry);
    }
    if (!container.is_shuffled) return true;
    const u8* from = set_aside(first, 0);
    if (!from) return false;
    ROLLED for (i64 note = container.notes - 4; note >= limit; note -= 4) {
      const i64 at = start + 4 * get(note), begin = get(at) & ~NULL_PART;
      const i64 end = at + 4 < first ? get(at + 4) & ~NULL_PART : offset;
      copy_bytes(bytes + start + begin, from, end - begin);
      from += end - begin;
    }
    return true;
  }

  // A map is a struct of two arrays, whose parts have come in turns.
  DEVICE bool close_arrays(const Container& container, bool is_map) {
    const i64 offset_bytes = container.notes - limit, own = offset_bytes >> is_map;
    const u8* const parts = set_aside(container.start, offset_bytes + 8 * is_map);
    if (!parts) return false;
    i64 start = container.start + 8 * is_map;
    ROLLED for (int array = 0; array <= int(is_map); array++) {
      if (is_map) set(container.start + 4 * array, u32(start - container.start));
      const u8* from = parts;
      i64 offset = own;
      ROLLED for (i64 part = 0; 4 * part < offset_bytes; part++) {
        const u32 note = get(container.notes - 4 * part - 4);
        if ((part & is_map) == array) {
          set(start + 4 * (part >> is_map), u32(offset) | (note & NULL_PART));
          copy_bytes(bytes + start + offset, from, size_in(note));
          offset += size_in(note);
        }
        from += size_in(note);
      }
      start += offset;
    }
    return true;
  }
};
