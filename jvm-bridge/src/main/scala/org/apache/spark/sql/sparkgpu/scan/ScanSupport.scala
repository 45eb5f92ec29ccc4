package org.apache.spark.sql.sparkgpu.scan

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.parquet.{ParquetFileFormat, ParquetUtils}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.util.Utils

/** What can be told before any file is opened. The worker hands back what it finds later. */
private[scan] object ScanSupport {

  /** Settings of the Parquet library that change which rows, or which errors, a file gives. */
  private val ReaderSettings = Seq(
    "parquet.crypto.factory.class",
    "parquet.page.verify-checksum.enabled",
    "parquet.private.read.filter.predicate",
    "parquet.read.filter")

  /** Where Spark cannot read this encoding, the scan must fail on it too. */
  lazy val readsByteStreamSplit: Boolean = Utils.classIsLoadable(
    s"${classOf[ParquetFileFormat].getPackageName}.VectorizedByteStreamSplitValuesReader")

  def isLocal(path: Path): Boolean = path.toUri.getScheme == "file"

  def reasonAgainst(scan: FileSourceScanExec): Option[String] = {
    val (relation, conf) = (scan.relation, scan.conf)
    def setting(key: String) = relation.options
      .get(key)
      .orElse(Option(conf.getConfString(key, null)))
      .orElse(Option(relation.sparkSession.sparkContext.hadoopConfiguration.get(key)))

    // A subclass, such as Delta Lake's, may rename columns or drop deleted rows.
    if (relation.fileFormat.getClass != classOf[ParquetFileFormat]) {
      val isSubclass = relation.fileFormat.isInstanceOf[ParquetFileFormat]
      val format = if (isSubclass) relation.fileFormat.getClass.getName else relation.fileFormat
      Some(s"the file format $format is not supported")
    } else if (!relation.location.rootPaths.forall(isLocal)) {
      Some("the files are not on the local file system")
    } else if (readsMetadata(scan)) {
      Some("the query reads the _metadata column")
    } else if (conf.parquetFieldIdReadEnabled && ParquetUtils.hasFieldIds(scan.requiredSchema)) {
      Some("its columns are matched by field id")
    } else if (!conf.parquetVectorizedReaderEnabled) {
      Some(s"${SQLConf.PARQUET_VECTORIZED_READER_ENABLED.key} is false")
    } else {
      ReaderSettings.find(setting(_).exists(_ != "false")).map(key => s"$key is set")
    }
  }

  private def readsMetadata(scan: FileSourceScanExec): Boolean =
    scan.output.size != scan.requiredSchema.size + scan.relation.partitionSchema.size ||
      scan.requiredSchema.exists(_.name == ParquetFileFormat.ROW_INDEX_TEMPORARY_COLUMN_NAME)
}
