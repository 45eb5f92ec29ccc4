package org.apache.spark.sql.sparkgpu.io.lines

import java.io.OutputStream
import java.nio.charset.StandardCharsets.UTF_8

import scala.util.Try

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.hadoop.mapreduce.JobID
import org.apache.hadoop.mapreduce.task.JobContextImpl
import org.apache.spark.sql.catalyst.catalog.BucketSpec
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources._
import org.apache.spark.sql.sparkgpu.fragment.Converter
import org.apache.spark.sql.sparkgpu.io.{GpuWriteExec, WriteColumns}
import org.apache.spark.sql.sparkgpu.plan.{FragmentSpec, FragmentWriter}
import org.json4s.{JInt, JObject, JString}

/** Writes CSV or JSON. The device projects each row to its line, and joins the lines. */
final class GpuWriteLinesExec(
    rows: SparkPlan,
    format: FileFormat,
    partitionedBy: Seq[Attribute],
    buckets: Option[BucketSpec],
    writeOptions: Map[String, String],
    fixedPartitions: Map[String, String])
    extends WriteFilesExec(rows, format, partitionedBy, buckets, writeOptions, fixedPartitions)
    with GpuWriteExec {

  private def lines = WrittenLines.of(this).get

  override protected def computed(data: Seq[Attribute]): Seq[Expression] = Seq(line(data, data))

  override protected def fragment(
      job: WriteJobDescription,
      writer: FragmentWriter): FragmentSpec = {
    val columns = new WriteColumns(job, child)
    val text = line(columns.data, namedAs = job.dataColumns)
    val files = JObject(
      "file_format" -> JString("lines"),
      "columns" -> writer.attributes(Seq(Alias(text, "line")().toAttribute)),
      "max_rows" -> JInt(job.maxRecordsPerFile.max(0L)),
      "line_separator" -> JString(lines.separator)
    )
    columns.spec(writer, Seq(text), files)
  }

  override protected def creator(job: WriteJobDescription): (Path, Configuration) => OutputStream =
    GpuWriteLinesExec.fileWith(lines.header(DataTypeUtils.fromAttributes(job.dataColumns)))

  override protected def withNewChildInternal(newChild: SparkPlan): WriteFilesExec =
    GpuWriteLinesExec.replacing(copy(child = newChild))

  private def line(data: Seq[Attribute], namedAs: Seq[Attribute]): Expression =
    lines.line(CreateNamedStruct(data.zip(namedAs).flatMap { case (column, named) =>
      Seq(Literal(named.name), column)
    }))
}

object GpuWriteLinesExec extends Converter {
  override def convert: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case write: WriteFilesExec if WrittenLines.of(write).nonEmpty =>
      reasonAgainst(write).toLeft(replacing(write))
  }

  private def reasonAgainst(write: WriteFilesExec): Option[String] = {
    val lines = WrittenLines.of(write).get
    // Options that do not parse are left to Spark, which has its own error for each.
    val ofOptions = Try(
      LineFormat.firstOf(
        (lines.charset != UTF_8) -> "only UTF-8 is supported",
        lines.separator.exists(_ > 127) -> "the line separator is not ASCII"
      )).getOrElse(Some("its options are invalid"))
    if (!GpuWriteExec.hasRowsOnDevice(write)) Some("its rows come from Spark")
    else GpuWriteExec.reasonAgainstLayout(write).orElse(ofOptions)
  }

  /** Hadoop compresses the file, if the job asks for that. */
  private def fileWith(header: String): (Path, Configuration) => OutputStream = (path, hadoop) => {
    val file = CodecStreams.createOutputStream(new JobContextImpl(hadoop, new JobID), path)
    try file.write(header.getBytes(UTF_8))
    catch {
      case failure: Throwable =>
        Try(file.close())
        throw failure
    }
    file
  }

  private def replacing(write: WriteFilesExec) = new GpuWriteLinesExec(
    write.child,
    write.fileFormat,
    write.partitionColumns,
    write.bucketSpec,
    write.options,
    write.staticPartitions)
}
