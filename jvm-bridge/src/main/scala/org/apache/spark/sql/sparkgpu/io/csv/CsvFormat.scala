package org.apache.spark.sql.sparkgpu.io.csv

import java.nio.charset.Charset

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.csv.{CSVHeaderChecker, CSVOptions, UnivocityParser}
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.sources.Filter
import org.apache.spark.sql.sparkgpu.io.GpuFileScan
import org.apache.spark.sql.sparkgpu.io.lines.LineFormat
import org.json4s.JField

private final class CsvFormat(@transient private val scan: FileSourceScanExec) extends LineFormat {
  private val csv = new CSVOptions(
    scan.relation.options,
    GpuFileScan.settingsOf(scan).csvColumnPruning,
    GpuFileScan.settingsOf(scan).sessionLocalTimeZone,
    GpuFileScan.settingsOf(scan).columnNameOfCorruptRecord
  )
  private val result = scan.requiredSchema
  private val whole = scan.relation.dataSchema
  private val stored = LineFormat.without(csv.columnNameOfCorruptRecord, whole)
  private val read = LineFormat.without(csv.columnNameOfCorruptRecord, result)

  override def name: String = "csv"

  override def reasonAgainst: Option[String] = records.reasonAgainst

  override def options: List[JField] = records.options

  override def lineSeparator: Option[Array[Byte]] = csv.lineSeparatorInRead

  override def parse(
      lines: Iterator[Array[Byte]],
      file: PartitionedFile,
      startsSplit: Boolean,
      filters: Seq[Filter]): Iterator[InternalRow] = {
    val usable = filters.filterNot(_.references.contains(csv.columnNameOfCorruptRecord))
    val parser = new UnivocityParser(stored, read, csv, usable)
    if (!startsSplit) parser.tokenizer.parseLine(CsvRecordFormat.Primer)
    val header = new CSVHeaderChecker(
      if (csv.columnPruning) read else stored,
      csv,
      s"CSV file: ${file.urlEncodedPath}",
      isStartOfFile = startsSplit && file.start == 0)
    UnivocityParser.parseIterator(lines.map(new String(_, csv.charset)), parser, header, result)
  }

  private def records = new CsvRecordFormat(csv, whole, result, Charset.forName(csv.charset).name)
}
