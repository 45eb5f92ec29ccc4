package org.apache.spark.sql.sparkgpu.io.parquet

import java.io.ByteArrayOutputStream
import java.util.{Base64, BitSet}
import java.util.zip.{Deflater, DeflaterOutputStream}

import scala.util.control.NonFatal

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.spark.SparkContext
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.sparkgpu.io.Reflection.{call, module}
import org.apache.spark.util.{SerializableConfiguration, Utils}
import org.json4s.{JBool, JField, JObject, JString, JValue}

/** Has Delta Lake load a file's deletion vector in the task, and gives it to the worker as bits. */
private[parquet] final class DeletionVectors(
    table: Option[String],
    context: SparkContext,
    hadoop: Configuration)
    extends (PartitionedFile => List[JField])
    with Serializable {
  import DeletionVectors._

  private val conf = context.broadcast(new SerializableConfiguration(hadoop))

  /** Delta's own reader takes over a file whose vector fails to load, and raises its own error. */
  override def apply(file: PartitionedFile): List[JField] = {
    val about = file.otherConstantMetadataColumnValues
    (about.get("row_index_filter_id_encoded"), about.get("row_index_filter_type")) match {
      case (None, None) => Nil
      case (descriptor, kind) =>
        try List(JField("deleted", json(load(descriptor.get.toString), kind.get.toString)))
        catch {
          case NonFatal(error) =>
            List(JField("refused", JString(s"its deletion vector was not loaded: $error")))
        }
    }
  }

  private def load(encoded: String): BitSet = {
    val descriptor =
      call(module(s"$Delta.actions.DeletionVectorDescriptor"), "deserializeFromBase64", encoded)
    val bits = new BitSet
    if (call(descriptor, "cardinality").asInstanceOf[Long] != 0) {
      val store =
        call(module(s"$Delta.storage.dv.DeletionVectorStore"), "createInstance", conf.value.value)
      val stored =
        call(
          module(s"$Delta.deletionvectors.StoredBitmap"),
          "create",
          descriptor,
          new Path(table.get))
      val mark = (row: Long) => {
        require(row >= 0 && row < MostRows, s"it marks row $row")
        bits.set(row.toInt)
      }
      call(call(stored, "load", store), "forEach", mark)
    }
    bits
  }
}

private object DeletionVectors {
  private val Delta = "org.apache.spark.sql.delta"

  /** Limits a vector's bits to 32 MB. */
  private val MostRows = 1L << 28

  /** A change feed reads just the rows that a vector marks. */
  private def json(bits: BitSet, kind: String): JValue = {
    require(Set("IF_CONTAINED", "IF_NOT_CONTAINED")(kind), s"it is of the kind $kind")
    JObject(
      JField("bits", JString(Base64.getEncoder.encodeToString(deflated(bits.toByteArray)))),
      JField("inverted", JBool(kind == "IF_NOT_CONTAINED")))
  }

  private def deflated(bytes: Array[Byte]): Array[Byte] = {
    val (result, deflater) = (new ByteArrayOutputStream, new Deflater(Deflater.BEST_SPEED))
    try Utils.tryWithResource(new DeflaterOutputStream(result, deflater))(_.write(bytes))
    finally deflater.end()
    result.toByteArray
  }
}
