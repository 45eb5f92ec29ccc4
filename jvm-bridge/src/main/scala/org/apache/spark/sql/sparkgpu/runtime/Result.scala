package org.apache.spark.sql.sparkgpu.runtime

import java.nio.charset.StandardCharsets.UTF_8
import java.util.zip.CRC32

import com.fasterxml.jackson.databind.JsonNode

/** An Arrow batch or a packed chunk. It lies in `segment` until its run is asked for the next. */
private[runtime] final class Result(val segment: Segment, val layout: JsonNode) {

  /** Of a chunk: each block that has rows, with its partition. */
  def blocks: Iterator[(Int, Array[Byte])] = {
    def size(block: Int) = Math.toIntExact(blockStart(block + 1) - blockStart(block))
    val present = Iterator.range(0, blockCount).filter(size(_) > 0)
    present.map(block => (block, segment.read(blockStart(block), size(block))))
  }

  def addTo(checksum: CRC32): Unit =
    if (!layout.has("columns")) checksum.update(segment.view(0, blockStart(blockCount)))
    else {
      checksum.update(layout.get("rows").asText.getBytes(UTF_8))
      for (span <- Json.items(layout.get("columns")).flatMap(Json.items) if !span.isNull) {
        checksum.update(segment.view(span.get(0).asLong, span.get(1).asLong))
      }
    }

  private def blockCount: Int = Math.toIntExact(segment.readLong(0))

  private def blockStart(block: Int): Long = segment.readLong(8L * (block + 1))
}
