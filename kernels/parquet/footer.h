// Turns footers into tokens that spark_gpu/engine/parquet/thrift.py can look up at random.
#pragma once
#include "parquet/thrift.h"

enum TokenKind { NUMBER, BYTES, STRUCT, LIST, TOKEN_KINDS };

// A value. Those inside a struct or a list follow its token.
struct Token {
  i32 key;    // the field's id * TOKEN_KINDS + its kind
  i32 next;   // the token after this one and all that is inside it
  i64 value;  // a number; for other kinds the offset << 32 | the length of their bytes
};

// The number of tokens, or zero if the bytes are malformed. Writes them too, unless to null.
DEVICE i32 tokenise(Bytes bytes, Token* tokens) {
  constexpr int MAX_DEPTH = 16;
  constexpr u64 MAX_ID = 1 << 15;
  struct Open {
    i32 token;
    int item_type;  // zero for a struct
    u64 position;   // the last field's id, or the number of items to come
  } open[MAX_DEPTH] = {};
  const u8* const start = bytes.at;
  i32 count = 1;
  if (tokens) tokens[0] = {STRUCT, 0, 0};
  for (int depth = 0; depth >= 0;) {
    Open& parent = open[depth];
    int type = 0;
    if (!parent.item_type) {
      if (!read_field(bytes, type, parent.position) || parent.position >= MAX_ID) return 0;
    } else if (parent.position) {
      parent.position--;
      type = larger(parent.item_type, int(THRIFT_I8));  // a boolean in a list takes a byte
    }
    if (type == 0) {
      if (tokens) {
        Token& closed = tokens[parent.token];
        closed = {closed.key, count, closed.value << 32 | (bytes.at - start - closed.value)};
      }
      depth--;
      continue;
    }
    if (!bytes.left() || count > bytes.end - start) return 0;
    const i32 key = parent.item_type ? 0 : i32(parent.position) * TOKEN_KINDS;
    Token token{key + NUMBER, count + 1, 0};
    if (type == THRIFT_STRUCT || type == THRIFT_LIST) {
      if (++depth == MAX_DEPTH) return 0;
      Open& child = open[depth] = {count, 0, 0};
      token = {key + (type == THRIFT_STRUCT ? STRUCT : LIST), 0, bytes.at - start};
      if (type == THRIFT_LIST) {
        const u8 header = *bytes.at++;
        child = {count, larger(header & 15, 1), u64(header >> 4)};
        if (child.position == 15 && !bytes.varint(child.position)) return 0;
      }
    } else if (!read_scalar(bytes, type, token.value)) {
      return 0;
    } else if (type == THRIFT_BINARY) {
      token = {key + BYTES, count + 1, (bytes.at - token.value - start) << 32 | token.value};
    }
    if (tokens) tokens[count] = token;
    count++;
  }
  return count;
}

struct StoredFooter {
  const u8* bytes;
  i64 size;
};

struct CountTokens {
  const StoredFooter* footers;
  i64 count;
  i64* token_counts;
};

KERNEL(count_tokens, CountTokens) {
  FOR_EACH (number, args.count) {
    const StoredFooter footer = args.footers[number];
    args.token_counts[number] = tokenise({footer.bytes, footer.bytes + footer.size}, nullptr);
  }
}

struct WriteTokens {
  const StoredFooter* footers;
  i64 count;
  const i64* first_tokens;
  Token* tokens;
};

KERNEL(write_tokens, WriteTokens) {
  FOR_EACH (number, args.count) {
    const StoredFooter footer = args.footers[number];
    tokenise({footer.bytes, footer.bytes + footer.size}, args.tokens + args.first_tokens[number]);
  }
}
