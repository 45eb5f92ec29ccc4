package org.apache.spark.sql.sparkgpu.scan

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions.FileSourceGeneratedMetadataStructField
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.parquet.{ParquetFileFormat, ParquetUtils}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.StructField
import org.apache.spark.util.Utils

/** What can be told before any file is opened. The worker hands back what it finds later. */
private[scan] object ScanSupport {

  private val DeltaFormat = "org.apache.spark.sql.delta.DeltaParquetFileFormat"

  /** The prefix of the columns that Delta Lake's reader adds, to mark deleted rows. */
  private val DeltaColumns = "__delta_internal_"

  /** Settings of the Parquet library that change which rows, or which errors, a file gives. */
  private val ReaderSettings = Seq(
    "parquet.crypto.factory.class",
    "parquet.page.verify-checksum.enabled",
    "parquet.private.read.filter.predicate",
    "parquet.read.filter")

  /** Where Spark cannot read this encoding, the scan must fail on it too. */
  lazy val readsByteStreamSplit: Boolean = Utils.classIsLoadable(
    s"${classOf[ParquetFileFormat].getPackageName}.VectorizedByteStreamSplitValuesReader")

  def reasonAgainst(scan: FileSourceScanExec): Option[String] = {
    val (relation, conf) = (scan.relation, scan.conf)
    def setting(key: String) = relation.options
      .get(key)
      .orElse(Option(conf.getConfString(key, null)))
      .orElse(Option(relation.sparkSession.sparkContext.hadoopConfiguration.get(key)))

    val format = relation.fileFormat
    val isDelta = format.getClass.getName == DeltaFormat
    // Another subclass may rename columns or drop rows.
    if (format.getClass != classOf[ParquetFileFormat] && !isDelta) {
      val name = if (format.isInstanceOf[ParquetFileFormat]) format.getClass.getName else format
      Some(s"the file format $name is not supported")
    } else if (isDelta && !keepsColumnNames(format)) {
      Some("the Delta table uses column mapping")
    } else if (isDelta && scan.requiredSchema.exists(_.name.startsWith(DeltaColumns))) {
      Some("the Delta table uses deletion vectors")
    } else if (scan.requiredSchema.exists(isGenerated)) {
      Some("the query reads a field of _metadata that differs from row to row")
    } else if (conf.parquetFieldIdReadEnabled && ParquetUtils.hasFieldIds(scan.requiredSchema)) {
      Some("its columns are matched by field id")
    } else if (!conf.parquetVectorizedReaderEnabled) {
      Some(s"${SQLConf.PARQUET_VECTORIZED_READER_ENABLED.key} is false")
    } else {
      ReaderSettings.find(setting(_).exists(_ != "false")).map(key => s"$key is set")
    }
  }

  private def keepsColumnNames(delta: AnyRef): Boolean = {
    def get(owner: AnyRef, method: String) = owner.getClass.getMethod(method).invoke(owner)
    Try(get(get(delta, "columnMappingMode"), "name")).toOption.contains("none")
  }

  private def isGenerated(field: StructField): Boolean =
    field.name == ParquetFileFormat.ROW_INDEX_TEMPORARY_COLUMN_NAME ||
      FileSourceGeneratedMetadataStructField.unapply(field).nonEmpty
}
