package org.apache.spark.sql.sparkgpu.io.orc

import scala.util.Try

import org.apache.orc.{OrcConf, TypeDescription}
import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.catalyst.util.ResolveDefaultColumns
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.orc.OrcUtils
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sparkgpu.io.GpuFileScan
import org.apache.spark.sql.types.{MapType, StructType}

/**
 * Which scans the worker can do, as far as can be told without opening a file. If the worker later
 * finds a file that it cannot read, it hands that file back to Spark.
 */
private[orc] object OrcSupport {

  /** Settings that change a file's rows or errors in ways that the worker does not implement. */
  private val OnlyForSpark = Seq(
    "orc.filter.plugin",
    "orc.filter.use.selected",
    "orc.force.positional.evolution",
    "orc.kryo.sarg",
    "orc.max.file.length",
    "orc.sarg.to.filter",
    "spark.sql.files.archive.reader.enabled"
  )

  def reasonAgainst(scan: FileSourceScanExec): Option[String] = {
    val hadoop = GpuFileScan.hadoopOf(scan)
    val ignoresDamage = GpuFileScan.settingsOf(scan).ignoreCorruptFiles ||
      new FileSourceOptions(scan.relation.options).ignoreCorruptFiles
    if (!GpuFileScan.settingsOf(scan).orcVectorizedReaderEnabled) {
      Some(s"${SQLConf.ORC_VECTORIZED_READER_ENABLED.key} is false")
    } else if (ignoresDamage) {
      // Its last batch of a stripe is lost if the next stripe cannot be opened.
      Some("only Spark's reader knows which rows of a corrupt ORC file it keeps")
    } else if (!scan.supportsColumnar && differsByRows(scan.requiredSchema)) {
      Some("Spark would read maps or default values row by row")
    } else if (!hasOrcTypes(scan)) {
      Some("ORC has no type for one of the columns")
    } else {
      OnlyForSpark
        .find(key => !hadoop.getTrimmed(key, "false").equalsIgnoreCase("false"))
        .map(key => s"$key is set")
    }
  }

  /** The rows that Spark's reader decodes at a time. */
  def batchRows(scan: FileSourceScanExec): Int =
    if (scan.supportsColumnar) GpuFileScan.settingsOf(scan).orcVectorizedReaderBatchSize
    else OrcConf.ROW_BATCH_SIZE.getLong(GpuFileScan.hadoopOf(scan)).toInt

  /** Spark reads wide tables with other code, which for example sorts the keys of a map. */
  private def differsByRows(schema: StructType): Boolean =
    schema.existsRecursively(_.isInstanceOf[MapType]) ||
      ResolveDefaultColumns.existenceDefaultValues(schema).exists(_ != null)

  private def hasOrcTypes(scan: FileSourceScanExec): Boolean = {
    val read = StructType(scan.requiredSchema ++ scan.relation.partitionSchema)
    Try(TypeDescription.fromString(OrcUtils.getOrcSchemaString(read))).isSuccess
  }
}
