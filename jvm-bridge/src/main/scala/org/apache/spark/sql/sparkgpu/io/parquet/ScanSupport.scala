package org.apache.spark.sql.sparkgpu.io.parquet

import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.types.{DataType, LongType, StructField, StructType}
import org.apache.spark.util.Utils

/**
 * Which scans the worker can do, as far as can be told without opening a file. If the worker later
 * finds a file that it cannot read, it hands that file back to Spark.
 */
private[parquet] object ScanSupport {

  private val RowIndex = ParquetFileFormat.ROW_INDEX_TEMPORARY_COLUMN_NAME

  /** Marks the fields of a struct that stands for paths into a variant column. */
  private val VariantPath = "__VARIANT_METADATA_KEY"

  /** Whether this Spark reads BYTE_STREAM_SPLIT. If it fails on it, the worker must fail too. */
  lazy val readsByteStreamSplit: Boolean = Utils.classIsLoadable(
    s"${classOf[ParquetFileFormat].getPackageName}.VectorizedByteStreamSplitValuesReader")

  def reasonAgainst(scan: FileSourceScanExec): Option[String] = {
    val format = scan.relation.fileFormat
    val delta = DeltaFormat.of(scan)
    // Another subclass may rename columns or drop rows.
    if (format.getClass != classOf[ParquetFileFormat] && delta.isEmpty) {
      Some(s"the file format ${format.getClass.getName} is not supported")
    } else if (scan.requiredSchema.exists(field => field.name == RowIndex && !isRowIndex(field))) {
      Some(s"Spark's reader keeps the name $RowIndex for itself")
    } else if (scan.requiredSchema.existsRecursively(isVariantPaths)) {
      Some("reading paths of a variant is not supported")
    } else delta.flatMap(_.reasonAgainst).orElse(new ReaderSettings(scan).reasonAgainst)
  }

  /** Spark's reader fills this column with each row's position in its file. */
  def isRowIndex(field: StructField): Boolean =
    field.name == RowIndex && field.dataType == LongType && field.nullable

  private def isVariantPaths(kind: DataType): Boolean = kind match {
    case struct: StructType => struct.exists(_.metadata.contains(VariantPath))
    case _ => false
  }
}
