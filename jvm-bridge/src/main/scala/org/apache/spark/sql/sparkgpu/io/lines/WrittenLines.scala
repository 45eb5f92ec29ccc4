package org.apache.spark.sql.sparkgpu.io.lines

import java.io.StringWriter
import java.nio.charset.Charset
import java.nio.charset.StandardCharsets.UTF_8

import org.apache.spark.sql.catalyst.csv.{CSVOptions, UnivocityGenerator}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.json.JSONOptions
import org.apache.spark.sql.execution.datasources.WriteFilesExec
import org.apache.spark.sql.execution.datasources.csv.CSVFileFormat
import org.apache.spark.sql.execution.datasources.json.JsonFileFormat
import org.apache.spark.sql.types.StructType

/** The text that Spark's writer for a format puts in a file, under a write's options. */
private[lines] sealed trait WrittenLines {
  def charset: Charset

  def separator: String

  /** With its line ending, or empty. */
  def header(schema: StructType): String

  /** A row's line without its ending, or null for none. The worker checks the options. */
  def line(row: Expression): Expression
}

private[lines] object WrittenLines {
  def of(write: WriteFilesExec): Option[WrittenLines] = {
    val format: Class[_] = write.fileFormat.getClass
    val zone = write.conf.sessionLocalTimeZone
    if (format == classOf[CSVFileFormat]) Some(new Csv(write.options, zone))
    else if (format == classOf[JsonFileFormat]) Some(new Json(write.options, zone))
    else None
  }

  private final class Csv(chosen: Map[String, String], zone: String) extends WrittenLines {
    private lazy val options = new CSVOptions(chosen, columnPruning = true, zone)

    override def charset: Charset = Charset.forName(options.charset)

    override def separator: String = options.asWriterSettings.getFormat.getLineSeparatorString

    override def header(schema: StructType): String = {
      val text = new StringWriter
      val generator = new UnivocityGenerator(schema, text, options)
      if (options.headerFlag) generator.writeHeaders()
      generator.close()
      text.toString
    }

    override def line(row: Expression): Expression = StructsToCsv(chosen, row, Some(zone))
  }

  private final class Json(chosen: Map[String, String], zone: String) extends WrittenLines {
    private lazy val options = new JSONOptions(chosen, zone)

    override def charset: Charset = options.encoding.fold(UTF_8)(Charset.forName)

    override def separator: String = options.lineSeparatorInWrite

    override def header(schema: StructType): String = ""

    override def line(row: Expression): Expression = {
      val ofText = JSONOptions.getAllOptions.filterNot(OfJsonFiles)
      val passed = chosen.toSeq.filter(option => ofText.exists(_.equalsIgnoreCase(option._1)))
      val call: Expression = StructsToJson(passed.toMap, row, Some(options.zoneId.getId))
      // Spark 4 can evaluate only the form that its optimiser would have made.
      call match {
        case replaceable: RuntimeReplaceable => replaceable.replacement
        case _ => call
      }
    }
  }

  /** The options that are followed here, and so are not passed to `to_json`. */
  private val OfJsonFiles = Set("lineSep", "encoding", "charset", "compression", "timeZone")
}
