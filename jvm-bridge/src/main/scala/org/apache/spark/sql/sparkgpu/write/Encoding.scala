package org.apache.spark.sql.sparkgpu.write

import scala.jdk.CollectionConverters._

import org.apache.parquet.hadoop.ParquetOutputFormat
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute}
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.WriteJobDescription
import org.apache.spark.sql.execution.datasources.parquet.ParquetWriteSupport
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sparkgpu.fragment.FragmentWriter
import org.apache.spark.sql.sparkgpu.runtime.FragmentSpec
import org.apache.spark.sql.types.{BinaryType, LongType, TimestampType}
import org.json4s._

/** Describes a write to the worker, as `Files` in spark_gpu/plan/operators.py. */
private[write] final class Encoding(job: WriteJobDescription, child: SparkPlan) {
  private val data = job.dataColumns.map(ofChild)

  /** A refusal is a key, so that a row which has one starts a file, and the task sees it. */
  private val keys = job.partitionColumns.map(ofChild) :+ Calendars.refusal(data, child.conf)

  def fragment(writer: FragmentWriter): FragmentSpec = {
    val keyColumns = keys.map(Alias(_, "key")().toAttribute)
    val root = writer.project(writer.child(child), data ++ keys, data ++ keyColumns)
    val pieces =
      DataTypeUtils.fromAttributes(keyColumns).add("rows", LongType).add("bytes", BinaryType)
    writer.spec(root, pieces, "arrow", files = files(writer))
  }

  private def files(writer: FragmentWriter): JValue = {
    val hadoop = job.serializableHadoopConf.value
    val footer = SQLConf.withExistingConf(child.conf) {
      new ParquetWriteSupport().init(hadoop).getExtraMetaData.asScala.toList
    }
    val hasInstants = data.exists(_.dataType == TimestampType)
    JObject(
      "columns" -> writer.attributes(job.dataColumns),
      "footer" -> JObject(footer.map { case (key, value) => key -> JString(value) }),
      "max_rows" -> JInt(job.maxRecordsPerFile.max(0L)),
      "codec" -> JString(hadoop.get(ParquetOutputFormat.COMPRESSION)),
      "int96" -> JBool(hasInstants && Calendars.writesInt96(child.conf)),
      "dictionary" -> JBool(ParquetOutputFormat.getEnableDictionary(hadoop)),
      "row_group_bytes" -> JInt(ParquetOutputFormat.getLongBlockSize(hadoop)),
      "page_bytes" -> JInt(ParquetOutputFormat.getPageSize(hadoop))
    )
  }

  /** The job's columns are the child's, in order, but may have other names. */
  private def ofChild(column: Attribute): Attribute =
    child.output(job.allColumns.indexWhere(_.exprId == column.exprId))
}
