package org.apache.spark.sql.sparkgpu.io.iceberg

import java.io.InputStream
import java.lang.reflect.{Field, InvocationHandler, Method, Proxy}
import java.util.{Collection, Collections}

import scala.jdk.CollectionConverters._
import scala.util.Try

import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.spark.sql.connector.read.InputPartition
import org.apache.spark.sql.sparkgpu.io.{Reflection, SplitsRDD}
import org.apache.spark.sql.sparkgpu.io.Reflection.{call, classNamed}
import org.apache.spark.util.Utils
import org.json4s.JValue
import org.json4s.jackson.JsonMethods.{compact, parse}

/** One of Iceberg's `SparkInputPartition`s: the splits of a task, and the columns to read. */
private final class IcebergPartition(partition: InputPartition) {
  import IcebergPartition._

  def splits: Seq[Split] = items(call(call(partition, "taskGroup"), "tasks")).map(new Split(_))

  /** The JSON of the table specification, with a field id for every column and nested field. */
  def projection: JValue = parse(field("projectionString").get(partition).toString)

  /** The fields whose values a data file may leave to its partition. */
  def identityPartitionIds: Set[Int] =
    items(call(call(call(partition, "table"), "specs"), "values"))
      .flatMap(spec => items(call(spec, "identitySourceIds")))
      .map(_.asInstanceOf[Int])
      .toSet

  private def field(name: String): Field = {
    val found = partition.getClass.getDeclaredField(name)
    found.setAccessible(true)
    found
  }

  /** A `FileScanTask`. */
  final class Split(task: AnyRef) {
    private val file = call(task, "file")

    def location: String = call(file, "location").toString

    def start: Long = call(task, "start").asInstanceOf[Long]

    def length: Long = call(task, "length").asInstanceOf[Long]

    def fileSize: Long = call(file, "fileSizeInBytes").asInstanceOf[Long]

    /** Why only Iceberg's reader can read it. */
    def refusal: Option[String] =
      if (!scansDataFile) Some("its rows are the table's metadata")
      else if (call(file, "format").toString != "PARQUET") Some("a data file is not Parquet")
      else if (items(call(task, "deletes")).nonEmpty) Some("a delete file applies to a data file")
      else Option(call(file, "keyMetadata")).map(_ => "a data file is encrypted")

    private def scansDataFile: Boolean =
      task.getClass.getMethods.exists(_.getName == "deletes") &&
        !call(task, "isDataTask").asInstanceOf[Boolean]

    /** Its path, if the table's `FileIO` reads it as a plain local file. */
    def localPath: Option[String] = Try {
      val input = inputFile
      val system = call(input, "getFileSystem").asInstanceOf[FileSystem]
      require(SplitsRDD.PlainFileSystems(system.getClass.getName))
      system.makeQualified(call(input, "getPath").asInstanceOf[Path]).toUri.getPath
    }.toOption

    /** Reads through the table's `FileIO`, which may have credentials that Hadoop lacks. */
    def read(position: Long, size: Int): Array[Byte] =
      Utils.tryWithResource(call(inputFile, "newStream").asInstanceOf[InputStream]) { stream =>
        call(stream, "seek", Long.box(position))
        stream.readNBytes(size)
      }

    /** A partition with only these bytes of the file, and each row's position as a last column. */
    def part(from: Long, bytes: Long): InputPartition = {
      val handler = new InvocationHandler {
        override def invoke(proxy: AnyRef, method: Method, arguments: Array[AnyRef]): AnyRef =
          method.getName match {
            case "start" => Long.box(from)
            case "length" => Long.box(bytes)
            case _ => Reflection.invoke(method, task, Option(arguments).toSeq.flatMap(_.toSeq))
          }
      }
      val kind = classNamed("org.apache.iceberg.FileScanTask")
      val narrowed = Proxy.newProxyInstance(kind.getClassLoader, Array[Class[_]](kind), handler)
      val group = classNamed("org.apache.iceberg.BaseScanTaskGroup")
        .getConstructor(classOf[Collection[_]])
        .newInstance(Collections.singletonList(narrowed))
      val changes = Map(
        ("taskGroup", group),
        ("projectionString", compact(IcebergFormat.withPosition(projection))))
      val constructor = partition.getClass.getDeclaredConstructors.head
      constructor.setAccessible(true)
      val arguments = Parameters.map(name => changes.getOrElse(name, field(name).get(partition)))
      constructor.newInstance(arguments: _*).asInstanceOf[InputPartition]
    }

    private def inputFile: AnyRef =
      call(call(partition, "io"), "newInputFile", location, Long.box(fileSize))
  }
}

private object IcebergPartition {

  /** Of the constructor in Iceberg 1.11. Each is kept in a field of the same name. */
  private val Parameters = Seq(
    "groupingKeyType",
    "taskGroup",
    "tableBroadcast",
    "fileIOBroadcast",
    "projectionString",
    "caseSensitive",
    "preferredLocations",
    "cacheDeleteFilesOnExecutors"
  )

  def isKnownRelease: Boolean =
    classNamed("org.apache.iceberg.IcebergBuild")
      .getMethod("version")
      .invoke(null)
      .toString
      .startsWith("1.11.")

  private def items(collection: AnyRef): Seq[AnyRef] =
    collection.asInstanceOf[Collection[AnyRef]].asScala.toList
}
