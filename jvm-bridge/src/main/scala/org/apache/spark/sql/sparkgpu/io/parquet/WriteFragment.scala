package org.apache.spark.sql.sparkgpu.io.parquet

import java.io.ByteArrayOutputStream
import java.util.{Base64, Collections}

import org.apache.parquet.format.Util
import org.apache.parquet.format.converter.ParquetMetadataConverter
import org.apache.parquet.hadoop.{ParquetFileWriter, ParquetOutputFormat}
import org.apache.parquet.hadoop.metadata.{BlockMetaData, FileMetaData, ParquetMetadata}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.WriteJobDescription
import org.apache.spark.sql.execution.datasources.parquet.ParquetWriteSupport
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sparkgpu.io.WriteColumns
import org.apache.spark.sql.sparkgpu.plan.{FragmentSpec, FragmentWriter}
import org.json4s._

/** Builds the fragment that encodes a write's rows, with `Files` of spark_gpu/plan as its sink. */
private[parquet] final class WriteFragment(job: WriteJobDescription, child: SparkPlan) {
  private val hadoop = job.serializableHadoopConf.value

  def spec(writer: FragmentWriter): FragmentSpec = {
    val columns = new WriteColumns(job, child)
    val refusal = CalendarRebase.refusal(columns.data, child.conf)
    columns.spec(writer, columns.data, files(writer), refusal)
  }

  private def files(writer: FragmentWriter): JValue = JObject(
    "file_format" -> JString("parquet"),
    "columns" -> writer.attributes(job.dataColumns),
    "empty_footer" -> JString(Base64.getEncoder.encodeToString(emptyFooter)),
    "max_rows" -> JInt(job.maxRecordsPerFile.max(0L)),
    "codec" -> JString(hadoop.get(ParquetOutputFormat.COMPRESSION)),
    "dictionary" -> JBool(ParquetOutputFormat.getEnableDictionary(hadoop)),
    "row_group_bytes" -> JInt(ParquetOutputFormat.getLongBlockSize(hadoop)),
    "page_bytes" -> JInt(ParquetOutputFormat.getPageSize(hadoop))
  )

  /** Spark's own code makes it, so the types, field ids and properties are Spark's. */
  private def emptyFooter: Array[Byte] = {
    val context = SQLConf.withExistingConf(child.conf)(new ParquetWriteSupport().init(hadoop))
    val file = new FileMetaData(context.getSchema, context.getExtraMetaData, null)
    val footer = new ParquetMetadataConverter().toParquetMetadata(
      ParquetFileWriter.CURRENT_VERSION,
      new ParquetMetadata(file, Collections.emptyList[BlockMetaData]))
    val bytes = new ByteArrayOutputStream
    Util.writeFileMetaData(footer, bytes)
    bytes.toByteArray
  }
}
