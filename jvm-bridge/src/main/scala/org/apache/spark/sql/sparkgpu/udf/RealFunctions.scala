package org.apache.spark.sql.sparkgpu.udf

import java.util.concurrent.atomic.AtomicLong

import scala.util.control.NonFatal

import org.apache.spark.{Partition, SparkEnv, TaskContext, TaskContextImpl}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, BoundReference, UnsafeProjection}
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.execution.{LeafExecNode, SparkPlan}
import org.apache.spark.sql.sparkgpu.io.lines.ParsedRows
import org.apache.spark.sql.sparkgpu.runtime.TaskInput
import org.apache.spark.sql.types.StructType

/**
 * Runs UDFs on the rows that the device refuses, by Spark's own operator and PySpark's workers. So
 * conversions and errors are Spark's.
 */
private[udf] final class RealFunctions private (
    arguments: StructType,
    results: StructType,
    evaluated: RDD[InternalRow])
    extends Serializable {

  private val partition: Partition = evaluated.partitions.head

  def answer(request: TaskInput.ParseRequest): TaskInput = {
    val records = request.readAs(arguments)
    val toUnsafe = UnsafeProjection.create(arguments)
    val rows =
      Vector.tabulate(records.numRows)(at => toUnsafe(records.column(0).getStruct(at)).copy())
    lazy val answers = upToFailure(rows)
    ParsedRows.input(results, request, _.map(_ => answers.next()), () => Iterator.empty, throw _)
  }

  /**
   * Python takes rows in batches, and a limit may need only those before a failing one. Halving
   * finds that row. Running a row twice is safe, since a compiled function has no side effects.
   */
  private def upToFailure(rows: Vector[InternalRow]): Iterator[InternalRow] =
    try run(rows).iterator
    catch {
      case NonFatal(_) if rows.size > 1 && !TaskContext.get().isInterrupted() =>
        rows.grouped((rows.size + 1) / 2).flatMap(upToFailure)
    }

  private def run(rows: Vector[InternalRow]): Vector[InternalRow] = RealFunctions.inSubtask {
    task =>
      val onlyResults = UnsafeProjection.create(results.zipWithIndex.map { case (field, at) =>
        BoundReference(arguments.size + at, field.dataType, nullable = true)
      })
      RealFunctions.fed.set(rows.iterator)
      try evaluated.iterator(partition, task).map(onlyResults(_).copy()).toVector
      finally RealFunctions.fed.remove()
  }
}

private[udf] object RealFunctions {
  private val fed = new ThreadLocal[Iterator[InternalRow]]

  /** Spark watches a worker for cancelling once for each task id, so each subtask has its own. */
  private val subtasks = new AtomicLong

  /** `operator` makes Spark's node, above one that gives `arguments`. */
  def apply(arguments: Seq[Attribute], results: Seq[Attribute])(
      operator: SparkPlan => SparkPlan): RealFunctions = new RealFunctions(
    DataTypeUtils.fromAttributes(arguments),
    DataTypeUtils.fromAttributes(results),
    operator(FedRows(arguments)).execute())

  private final case class FedRows(output: Seq[Attribute]) extends LeafExecNode {
    override protected def doExecute(): RDD[InternalRow] =
      sparkContext
        .parallelize(Seq.empty[InternalRow], 1)
        .mapPartitionsInternal(_ => RealFunctions.fed.get)
  }

  /** Spark's operator frees its memory only when its task ends, and a task runs it many times. */
  private def inSubtask[T](body: TaskContext => T): T = {
    val whole = TaskContext.get()
    val part = new TaskContextImpl(
      whole.stageId(),
      whole.stageAttemptNumber(),
      whole.partitionId(),
      subtasks.decrementAndGet(),
      whole.attemptNumber(),
      whole.numPartitions(),
      whole.taskMemoryManager(),
      whole.getLocalProperties,
      SparkEnv.get.metricsSystem,
      whole.taskMetrics()
    ) {
      override def isInterrupted(): Boolean = whole.isInterrupted()
      override def getKillReason(): Option[String] = whole.getKillReason()
      override def killTaskIfInterrupted(): Unit = whole.killTaskIfInterrupted()
    }
    TaskContext.setTaskContext(part)
    try body(part)
    finally {
      try part.markTaskCompleted(None)
      finally TaskContext.setTaskContext(whole)
    }
  }
}
