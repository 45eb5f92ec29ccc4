package org.apache.spark.sql.sparkgpu.io.parquet

import java.io.OutputStream

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.parquet.hadoop.ParquetOutputFormat
import org.apache.parquet.hadoop.util.HadoopOutputFile
import org.apache.spark.sql.catalyst.catalog.BucketSpec
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.{FileFormat, WriteFilesExec, WriteJobDescription}
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.sparkgpu.fragment.Converter
import org.apache.spark.sql.sparkgpu.io.GpuWriteExec
import org.apache.spark.sql.sparkgpu.plan.{FragmentSpec, FragmentWriter}

/** Writes Parquet. */
final class GpuWriteFilesExec(
    rows: SparkPlan,
    format: FileFormat,
    partitionedBy: Seq[Attribute],
    buckets: Option[BucketSpec],
    writeOptions: Map[String, String],
    fixedPartitions: Map[String, String])
    extends WriteFilesExec(rows, format, partitionedBy, buckets, writeOptions, fixedPartitions)
    with GpuWriteExec {

  override protected def computed(data: Seq[Attribute]): Seq[Expression] =
    CalendarRebase.refusal(data, conf).toList

  override protected def fragment(job: WriteJobDescription, writer: FragmentWriter): FragmentSpec =
    new WriteFragment(job, child).spec(writer)

  override protected def creator(job: WriteJobDescription): (Path, Configuration) => OutputStream =
    GpuWriteFilesExec.createFile

  override protected def withNewChildInternal(newChild: SparkPlan): WriteFilesExec =
    GpuWriteFilesExec.replacing(copy(child = newChild))
}

object GpuWriteFilesExec extends Converter {
  override def convert: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case write: WriteFilesExec if write.fileFormat.getClass == classOf[ParquetFileFormat] =>
      WriteSupport.reasonAgainst(write).toLeft(replacing(write))
  }

  private def createFile(path: Path, hadoop: Configuration): OutputStream =
    HadoopOutputFile.fromPath(path, hadoop).create(ParquetOutputFormat.getLongBlockSize(hadoop))

  private def replacing(write: WriteFilesExec) = new GpuWriteFilesExec(
    write.child,
    write.fileFormat,
    write.partitionColumns,
    write.bucketSpec,
    write.options,
    write.staticPartitions)
}
