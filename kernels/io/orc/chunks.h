// A compressed stream is a chain of chunks, each with a 3-byte header: its length, and whether it
// is "original", which is ORC's word for stored without compression.
#pragma once
#include "io/orc/faults.h"
#include "io/snappy/expand.h"

// The format's own numbers.
enum Compression : i64 { NONE = 0, ZLIB = 1, SNAPPY = 2, ZSTD = 5 };

struct Stream {
  i64 offset, size;  // in the stored bytes
  i64 block_size;    // the most that a chunk may expand to
};

// What a stream has. Summed over the streams before it, this is where its own start.
struct Amounts {
  i64 chunks;
  i64 bytes;        // expanded; nothing for a chunk of zlib, which does not state its size
  i64 frame_bytes;  // see join_frames
};

struct Chunk {
  i64 is_original;
  i64 stored_offset, stored_size;
  i64 offset, size;  // expanded
  i64 frame_offset;
};

// Original bytes are listed in parts that fit in one block of zstd, and that blocks can share.
constexpr i64 ORIGINAL_PART = 1 << 16;
constexpr u32 ZSTD_MAGIC = 0xFD2FB528;
constexpr i64 RAW_FRAME_HEADER = 12;

// As RFC 8878 lays out a frame's header. Zero if the frame does not state its size.
DEVICE u64 zstd_size(Bytes frame) {
  if (frame.left() < 5 || load_unaligned<u32>(frame.at) != ZSTD_MAGIC) return 0;
  const u32 flags = frame.at[4], is_one_segment = flags >> 5 & 1;
  const u32 width = flags >> 6 ? 1 << (flags >> 6) : is_one_segment;
  const bool has_dictionary = flags & 3;
  if (has_dictionary || !frame.skip(6 - is_one_segment) || frame.left() < width) return 0;
  u64 size = 0;
  for (u32 at = 0; at < width; at++) size |= u64(frame.at[at]) << 8 * at;
  return width == 2 ? size + 256 : size;
}

struct ListChunksArgs {
  const u8* stored;
  const Stream* streams;
  i64 count;
  Compression compression;
  Amounts* amounts;  // each stream's start, to which the kernel adds what the stream has
  Chunk* chunks;     // null to only measure
  u64* faults;
};

DEVICE bool list_stream(const ListChunksArgs& args, Stream stream, Amounts& next) {
  const auto add = [&](bool is_original, const u8* at, i64 stored_size, i64 size) {
    if (args.chunks) {
      args.chunks[next.chunks] = {is_original, at - args.stored, stored_size, next.bytes,
                                  size,        next.frame_bytes};
    }
    next.chunks++;
    next.bytes += size;
    next.frame_bytes += stored_size + is_original * RAW_FRAME_HEADER;
  };
  Bytes in{args.stored + stream.offset, args.stored + stream.offset + stream.size};
  while (in.left()) {
    Bytes body = in;
    bool is_original = true;
    if (args.compression != NONE) {
      if (in.left() < 3) return false;
      const i64 header = in.at[0] | in.at[1] << 8 | in.at[2] << 16, length = header >> 1;
      if (!length || length > stream.block_size || length > in.left() - 3) return false;
      body = {in.at + 3, in.at + 3 + length};
      is_original = header & 1;
    }
    in.at = body.end;
    if (is_original) {
      for (i64 done = 0; done < body.left(); done += ORIGINAL_PART) {
        const i64 size = smaller(ORIGINAL_PART, body.left() - done);
        add(true, body.at + done, size, size);
      }
      continue;
    }
    u64 size = args.compression == ZSTD ? zstd_size(body) : 0;
    if (args.compression == SNAPPY && !Bytes(body).varint(size)) return false;
    if (args.compression != ZLIB && (!size || size > u64(stream.block_size))) return false;
    add(false, body.at, body.left(), size);
  }
  return true;
}

KERNEL(list_chunks, ListChunksArgs) {
  FOR_EACH (at, args.count) {
    Amounts next = args.amounts[at];
    report(args.faults, BAD_CHUNK, !list_stream(args, args.streams[at], next));
    args.amounts[at] = next;
  }
}

struct ExpandChunksArgs {
  const u8* stored;
  const Chunk* chunks;
  i64 count;
  u8* expanded;
  u64* faults;
};

// For Snappy, and for files without compression.
KERNEL(expand_chunks, ExpandChunksArgs) {
  for (i64 at = block_id(); at < args.count; at += block_count()) {
    const Chunk chunk = args.chunks[at];
    const u8* const from = args.stored + chunk.stored_offset;
    u8* const to = args.expanded + chunk.offset;
    if (chunk.is_original) {
      block_copy(to, from, chunk.size);
    } else {
      const bool is_sound = expand_snappy({from, from + chunk.stored_size}, to, chunk.size);
      report(args.faults, BAD_CHUNK, !is_sound && lane_id() == 0);
    }
    barrier();
  }
}

struct JoinFramesArgs {
  const u8* stored;
  const Chunk* chunks;
  i64 count;
  u8* frames;
};

// Makes one stream of zstd frames, so that one call on the host expands many chunks. Original bytes
// become a frame of one raw block. Each frame states its size, and the library checks that.
KERNEL(join_frames, JoinFramesArgs) {
  for (i64 at = block_id(); at < args.count; at += block_count()) {
    const Chunk chunk = args.chunks[at];
    u8* to = args.frames + chunk.frame_offset - args.chunks[0].frame_offset;
    if (chunk.is_original) {
      constexpr u64 ONE_SEGMENT_WITH_4_BYTE_SIZE = 0xA0, IS_LAST_BLOCK = 1;
      const u128 header = ZSTD_MAGIC | ONE_SEGMENT_WITH_4_BYTE_SIZE << 32 | u128(chunk.size) << 40 |
                          u128(chunk.size << 3 | IS_LAST_BLOCK) << 72;
      FOR_EACH_IN_BLOCK (nth, RAW_FRAME_HEADER) to[nth] = u8(header >> 8 * nth);
      to += RAW_FRAME_HEADER;
    }
    block_copy(to, args.stored + chunk.stored_offset, chunk.stored_size);
  }
}
