package org.apache.spark.sql.sparkgpu.exchange

import java.io.{ByteArrayInputStream, ByteArrayOutputStream, DataInputStream}

import org.apache.spark.SparkEnv
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.io.CompressionCodec
import org.apache.spark.sql.sparkgpu.fragment.Fragments
import org.apache.spark.sql.sparkgpu.runtime.Feed
import org.apache.spark.util.Utils

/** A block for a broadcast. Compressed, like Spark's rows, to fit `spark.driver.maxResultSize`. */
final class CompressedBlock private (val rows: Long, val size: Int, compressed: Array[Byte])
    extends Serializable {

  def bytes: Array[Byte] = {
    val block = new Array[Byte](size)
    val source = CompressedBlock.codec.compressedInputStream(new ByteArrayInputStream(compressed))
    Utils.tryWithResource(new DataInputStream(source))(_.readFully(block))
    block
  }
}

object CompressedBlock {
  def apply(block: Array[Byte]): CompressedBlock = {
    val compressed = new ByteArrayOutputStream
    Utils.tryWithResource(codec.compressedOutputStream(compressed))(_.write(block))
    new CompressedBlock(Fragments.rowCount(block), block.length, compressed.toByteArray)
  }

  def feed(blocks: Broadcast[Array[CompressedBlock]]): Feed =
    Feed.Blocks(() => blocks.value.iterator.map(_.bytes))

  private def codec: CompressionCodec = CompressionCodec.createCodec(SparkEnv.get.conf)
}
