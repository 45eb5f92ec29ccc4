package org.apache.spark.sql.sparkgpu.fragment

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.sparkgpu.expressions.DeltaCounter
import org.apache.spark.sql.sparkgpu.plan.PackedShuffle
import org.apache.spark.sql.sparkgpu.runtime.TaskInput

/**
 * Builds the RDDs of a fragment's inputs. Each partition holds one element: the list of that task's
 * inputs, in the order of their slots.
 */
object TaskInputs {

  /** The input of a leaf that needs only parameters. Each partition of `json` holds one string. */
  def parameters(json: RDD[String]): RDD[Seq[TaskInput]] =
    json.mapPartitionsInternal(_.map(text => Seq[TaskInput](TaskInput.Parameters(text))))

  def blocks(blocks: RDD[Array[Byte]]): RDD[Seq[TaskInput]] =
    blocks.mapPartitionsInternal(all => one(TaskInput.Blocks(() => all)))

  /** Matches the slots that `FragmentWriter.child` gives to the same plan. */
  def of(plan: SparkPlan): RDD[Seq[TaskInput]] = {
    val inputs = ofAnyPlan(plan)
    val counts = !plan.isInstanceOf[GpuExec] && plan.exists(_.expressions.exists(DeltaCounter.isIn))
    if (counts) readOnce(inputs) else inputs
  }

  /**
   * After a fault, a task may read its inputs again, and Delta Lake would count their rows twice. It
   * restarts instead once an accumulator that is no metric has a value: see `FaultRecovery`.
   */
  def readOnce(inputs: RDD[Seq[TaskInput]]): RDD[Seq[TaskInput]] = {
    val hasRead = inputs.sparkContext.longAccumulator
    inputs.mapPartitionsInternal { all =>
      hasRead.add(1L)
      all
    }
  }

  private def ofAnyPlan(plan: SparkPlan): RDD[Seq[TaskInput]] = {
    val schema = plan.schema
    plan match {
      case gpu: GpuExec => gpu.taskInputs
      case _ if PackedShuffle.isReadBy(plan) => blocks(Fragments.blocks(plan))
      case _ if plan.supportsColumnar =>
        plan
          .executeColumnar()
          .mapPartitionsInternal(all => one(TaskInput.Columns(schema, () => all)))
      case _ => plan.execute().mapPartitionsInternal(all => one(TaskInput.Rows(schema, () => all)))
    }
  }

  def one(taskInput: TaskInput): Iterator[Seq[TaskInput]] = Iterator.single(Seq(taskInput))
}
