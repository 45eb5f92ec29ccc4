// Thrift's compact protocol, in which Parquet writes its footer and its page headers.
#pragma once
#include "io/bytes.h"

enum ThriftType {
  THRIFT_TRUE = 1,
  THRIFT_FALSE = 2,
  THRIFT_I8 = 3,
  THRIFT_I16 = 4,
  THRIFT_I32 = 5,
  THRIFT_I64 = 6,
  THRIFT_DOUBLE = 7,
  THRIFT_BINARY = 8,
  THRIFT_LIST = 9,
  THRIFT_STRUCT = 12,
};

DEVICE i64 unzigzag(u64 word) { return i64(word >> 1) ^ -i64(word & 1); }

// Reads a field's type, which is zero at the end of its struct, and moves `id` on to its id.
DEVICE bool read_field(Bytes& bytes, int& type, u64& id) {
  if (!bytes.left()) return false;
  const u8 tag = *bytes.at++;
  type = tag & 15;
  id += tag >> 4;
  if (tag == 0 || tag >= 16) return tag == 0 || type != 0;
  if (!bytes.varint(id)) return false;
  id = u64(unzigzag(id));
  return true;
}

// Passes over a field that holds no others. `value` is its number, or the length of its bytes.
DEVICE bool read_scalar(Bytes& bytes, int type, i64& value) {
  value = type == THRIFT_TRUE;
  if (type == THRIFT_TRUE || type == THRIFT_FALSE) return true;
  if (type == THRIFT_DOUBLE) return bytes.skip(8);
  if (type == THRIFT_I8) {
    value = i8(*bytes.at);
    return bytes.skip(1);
  }
  u64 word;
  if (type < THRIFT_I16 || type > THRIFT_BINARY || !bytes.varint(word)) return false;
  value = type == THRIFT_BINARY ? i64(word) : unzigzag(word);
  return type != THRIFT_BINARY || bytes.skip(word);
}
