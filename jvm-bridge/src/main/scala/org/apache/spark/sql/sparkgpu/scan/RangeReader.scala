package org.apache.spark.sql.sparkgpu.scan

import java.io.IOException
import java.security.PrivilegedExceptionAction
import java.util.concurrent.{Callable, ExecutionException, Future, TimeoutException}
import java.util.concurrent.TimeUnit.MILLISECONDS

import scala.annotation.tailrec
import scala.collection.mutable

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.security.UserGroupInformation
import org.apache.spark.TaskContext
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.sparkgpu.runtime.Feed.FileRange
import org.apache.spark.util.{ThreadUtils, Utils}

/** Reads a task's files through Hadoop, as the task's user, and ahead of the worker. */
private[scan] final class RangeReader(
    splits: Array[PartitionedFile],
    conf: Configuration,
    task: TaskContext) {
  import RangeReader._

  private val user = UserGroupInformation.getCurrentUser
  // The task's own thread starts these, so they have its class loader and inherit its locals.
  private val threads = ThreadUtils.newDaemonFixedThreadPool(Threads, "spark-gpu-read")
  private val sources = splits.map(new Source(_))
  private val started = mutable.Map.empty[FileRange, Future[Array[Byte]]]

  /**
   * The bytes of `now` in pieces, or an IOException. Goes on to read what there is room for of
   * `later`, and forgets what an earlier call began and this one does not name.
   */
  def read(now: Seq[FileRange], later: Seq[FileRange]): Iterator[Array[Byte]] = {
    val wanted = now.flatMap(pieces)
    val all = wanted ++ later.flatMap(pieces)
    for (piece <- started.keySet.toSet -- all) started.remove(piece).foreach(_.cancel(false))

    val waiting = all.iterator
    def readAhead(): Unit =
      while (waiting.hasNext && started.keysIterator.map(_.size).sum < BytesAhead) {
        start(waiting.next())
      }
    wanted.headOption.foreach(start)
    readAhead()
    wanted.iterator.map { piece =>
      val bytes = await(start(piece))
      started -= piece
      readAhead()
      bytes
    }
  }

  def close(): Unit = threads.shutdownNow()

  private def pieces(range: FileRange): Seq[FileRange] =
    for (done <- 0L until range.size by PieceBytes)
      yield FileRange(range.split, range.start + done, PieceBytes.min(range.size - done))

  private def start(piece: FileRange): Future[Array[Byte]] =
    started.getOrElseUpdate(piece, threads.submit(asTheTask(sources(piece.split).read(piece))))

  private def asTheTask[T](work: => T): Callable[T] = () => {
    TaskContext.setTaskContext(task)
    user.doAs(new PrivilegedExceptionAction[T] { override def run(): T = work })
  }

  /** Spark may kill a task without interrupting its thread. */
  @tailrec private def await(read: Future[Array[Byte]]): Array[Byte] = {
    task.killTaskIfInterrupted()
    val bytes =
      try Some(read.get(PollMillis, MILLISECONDS))
      catch {
        case _: TimeoutException => None
        case failure: ExecutionException => throw new IOException(failure.getCause)
      }
    if (bytes.nonEmpty) bytes.get else await(read)
  }

  private final class Source(split: PartitionedFile) {
    private lazy val fileSystem = split.toPath.getFileSystem(conf)

    // Given this, an object store looks the file up once, and notices if it is then replaced.
    private lazy val status = fileSystem.getFileStatus(split.toPath)

    def read(piece: FileRange): Array[Byte] = {
      if (status.getLen != split.fileSize) {
        throw new IOException(s"the size of ${split.toPath} has changed since it was listed")
      }
      val opening = fileSystem.openFile(status.getPath).withFileStatus(status)
      opening.opt("fs.option.openfile.read.policy", "random")
      val bytes = new Array[Byte](piece.size.toInt)
      Utils.tryWithResource(opening.build().get())(_.readFully(piece.start, bytes))
      bytes
    }
  }
}

private object RangeReader {
  private val Threads = 8
  private val PieceBytes = 8L << 20
  private val BytesAhead = 48L << 20
  private val PollMillis = 100L
}
