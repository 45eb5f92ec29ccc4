package org.apache.spark.sql.sparkgpu.io.parquet

import scala.util.Try

import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.sparkgpu.io.GpuFileScan
import org.apache.spark.sql.sparkgpu.io.Reflection.{call, module}
import org.apache.spark.sql.types.{ByteType, StructField, StructType}

/** What Delta Lake's file format adds to a Parquet scan. */
private[parquet] final class DeltaFormat private (scan: FileSourceScanExec) {
  import DeltaFormat._

  private val format = scan.relation.fileFormat
  private val added = scan.requiredSchema.filter(_.name.startsWith(AddedColumns))

  def reasonAgainst: Option[String] =
    if (!isKnownRelease && (mapsColumns || added.nonEmpty)) {
      Some("column mapping and deletion vectors are not supported for this release of Delta Lake")
    } else if (added.nonEmpty && !(added.forall(isDeletedFlag) && goesByRowIndex)) {
      Some("Delta Lake's reader counts the rows of a file itself")
    } else None

  /** The columns that are read, with the names and the field ids that they have in the files. */
  def storedSchema: StructType =
    if (!mapsColumns) scan.requiredSchema
    else call(format, "prepareSchemaForRead", scan.requiredSchema).asInstanceOf[StructType]

  def isDeletedFlag(field: StructField): Boolean =
    field.name == s"${AddedColumns}is_row_deleted" && field.dataType == ByteType

  def deletionVectors: Option[DeletionVectors] = added.headOption.map { _ =>
    val table = call(format, "tablePath").asInstanceOf[Option[String]]
    new DeletionVectors(table, scan.relation.sparkSession.sparkContext, GpuFileScan.hadoopOf(scan))
  }

  private def mapsColumns: Boolean =
    !Try(call(call(format, "columnMappingMode"), "name")).toOption.contains("none")

  /** Otherwise Delta's reader could not take over in the middle of a file. */
  private def goesByRowIndex: Boolean =
    scan.requiredSchema.exists(ScanSupport.isRowIndex) &&
      call(format, "optimizationsEnabled") == java.lang.Boolean.TRUE &&
      GpuFileScan.settingsOf(scan).getConfString(UsesRowIndex, "true").trim.toBoolean
}

private[parquet] object DeltaFormat {
  private val ClassName = "org.apache.spark.sql.delta.DeltaParquetFileFormat"
  private val AddedColumns = "__delta_internal_"
  private val UsesRowIndex = "spark.databricks.delta.deletionVectors.useMetadataRowIndex"

  /** Another release may mark deleted rows in another way, and they would then come back. */
  private val KnownReleases = (0 to 4).map(minor => s"4.$minor.")

  def of(scan: FileSourceScanExec): Option[DeltaFormat] =
    if (scan.relation.fileFormat.getClass.getName == ClassName) Some(new DeltaFormat(scan))
    else None

  private def isKnownRelease: Boolean =
    Try(call(module("io.delta.package"), "VERSION").toString).toOption.exists { version =>
      KnownReleases.exists(version.startsWith)
    }
}
