package org.apache.spark.sql.sparkgpu.io.parquet

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.parquet.{ParquetOptions, ParquetUtils}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sparkgpu.io.GpuFileScan
import org.apache.spark.sql.types._

/** The settings that Spark's reader would have for a scan. docs/parquet.md goes through them. */
final class ReaderSettings(scan: FileSourceScanExec) {
  private val conf = GpuFileScan.settingsOf(scan)
  private val hadoop = GpuFileScan.hadoopOf(scan)

  /** Names a setting that only Spark's reader can honour. */
  def reasonAgainst: Option[String] = {
    val parquet = new ParquetOptions(scan.relation.options, conf)
    val rebaseModes = Seq(parquet.datetimeRebaseModeInRead, parquet.int96RebaseModeInRead)
    if (!conf.parquetVectorizedReaderEnabled) {
      Some(s"${SQLConf.PARQUET_VECTORIZED_READER_ENABLED.key} is false")
    } else if (!ParquetUtils.isBatchReadSupportedForSchema(conf, scan.schema)) {
      Some("Spark's vectorized reader is off for the type of a column")
    } else if (!rebaseModes.forall(ReaderSettings.RebaseModes)) {
      Some("a rebase mode is not one that Spark knows")
    } else {
      ReaderSettings.OnlyForSpark
        .find(key => !hadoop.getTrimmed(key, "false").equalsIgnoreCase("false"))
        .map(key => s"$key is set")
    }
  }

  def matchesByFieldId: Boolean =
    hadoop.getBoolean(SQLConf.PARQUET_FIELD_ID_READ_ENABLED.key, false)

  /** Whether Spark refuses a file without field ids. It does so even if it would not use them. */
  def needsFieldIds(wanted: StructType): Boolean = ParquetUtils.hasFieldIds(wanted) &&
    !hadoop.getBoolean(SQLConf.IGNORE_MISSING_PARQUET_FIELD_ID.key, false)

  def maySkipBy(filter: Expression): Boolean = usesStatistics && !filter.exists {
    case _: StartsWith => !conf.parquetFilterPushDownStringPredicate
    case _: In | _: InSet => conf.parquetFilterPushDownInFilterThreshold == 0
    case column: Attribute => !isPushed(column.dataType)
    case _ => false
  }

  def usesDictionaries: Boolean = hadoop.getBoolean("parquet.filter.dictionary.enabled", true)

  def usesBloomFilters: Boolean = hadoop.getBoolean("parquet.filter.bloom.enabled", true)

  def usesPageIndexes: Boolean = hadoop.getBoolean("parquet.filter.columnindex.enabled", true)

  private def usesStatistics: Boolean =
    conf.parquetFilterPushDown && hadoop.getBoolean("parquet.filter.stats.enabled", true)

  private def isPushed(kind: DataType): Boolean = kind match {
    case DateType => conf.parquetFilterPushDownDate
    case TimestampType => conf.parquetFilterPushDownTimestamp
    // A column that is stored as a date can be read as this type too.
    case TimestampNTZType => conf.parquetFilterPushDownTimestamp && conf.parquetFilterPushDownDate
    case _: DecimalType => conf.parquetFilterPushDownDecimal
    case _ => true
  }
}

object ReaderSettings {

  /** Settings that change a file's rows or errors in ways that the worker does not implement. */
  private val OnlyForSpark = Seq(
    "parquet.crypto.factory.class",
    "parquet.page.verify-checksum.enabled",
    "parquet.private.read.filter.predicate",
    "parquet.read.filter",
    "parquet.strings.signed-min-max.enabled",
    "parquet.thrift.string.size.limit",
    "spark.sql.files.archive.reader.enabled"
  )

  private val RebaseModes = Set("CORRECTED", "EXCEPTION", "LEGACY")
}
