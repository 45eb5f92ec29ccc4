package org.apache.spark.sql.sparkgpu.planning

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{LeafExecNode, SparkPlan, WholeStageCodegenExec}
import org.apache.spark.sql.execution.exchange.Exchange
import org.apache.spark.sql.sparkgpu.exchange.{GpuBroadcastExchangeExec, GpuShuffleExchangeExec}
import org.apache.spark.sql.sparkgpu.fragment.{FragmentWriter, GpuExec, GpuPlan}
import org.apache.spark.sql.sparkgpu.operators.GpuSortExec
import org.apache.spark.sql.sparkgpu.runtime.{Feed, Planner}
import org.json4s.JValue

/** Decides for each node of a plan whether it can run on the device, in one call to the worker. */
private[planning] object Verdicts {

  /** By node id, why nodes must stay on Spark. */
  def reasons(plan: SparkPlan): Map[Int, String] = {
    val newWriter = FragmentWriter.forPlanning(plan.conf)
    val trials = tried(plan, readsFileName = false)
    val refused = trials.collect { case (id, Left(reason)) => id -> reason }
    val questions = for {
      (id, trial) <- trials
      replacement <- trial.toSeq
      json <- fragments(replacement, newWriter)
    } yield id -> json
    val answers = if (questions.isEmpty) Nil else Planner.check(questions.map(_._2))
    val unsupported = questions.zip(answers).collect { case ((id, _), Some(why)) => id -> why }
    (unsupported ++ refused).toMap
  }

  /** A subquery's plan has been through the rule before the plan that holds it. */
  def isPlaced(node: SparkPlan): Boolean =
    node.isInstanceOf[GpuPlan] || node.isInstanceOf[WholeStageCodegenExec]

  /** The file's name is the state of a thread, right only while rows come one at a time. */
  private def tried(
      node: SparkPlan,
      readsFileName: Boolean): Seq[(Int, Either[String, SparkPlan])] =
    if (isPlaced(node)) Nil
    else {
      val pinned = (readsFileName && !node.isInstanceOf[Exchange]) ||
        node.expressions.exists(_.exists(isAboutInputFile))
      val trial =
        if (pinned) Left("the query asks which file each row comes from") else convert(node)
      (node.id -> trial) +: node.children.flatMap(tried(_, pinned))
    }

  private def isAboutInputFile(expression: Expression): Boolean = expression match {
    case _: InputFileName | _: InputFileBlockStart | _: InputFileBlockLength => true
    case _ => false
  }

  private def convert(node: SparkPlan): Either[String, SparkPlan] =
    node.expressions.flatMap(_.find(_.isInstanceOf[Nondeterministic])).headOption match {
      case _ if !Converter.handles(node) => Left("the operator is not supported")
      case Some(expression) => Left(s"${expression.prettyName} is not deterministic")
      case None =>
        Converter(node.mapChildren(StandIn(_))).map { replacement =>
          if (!RowOrder.mustBeRestored(node, RowOrder.Needed)) replacement
          else GpuSortExec.local(node.outputOrdering, replacement)
        }
    }

  private def fragments(plan: SparkPlan, newWriter: () => FragmentWriter): Seq[String] = {
    val writer = newWriter()
    val shuffles = plan.collect { case shuffle: GpuShuffleExchangeExec =>
      shuffle.fragmentToCheck(newWriter())
    }
    shuffles ++ (plan match {
      case _: GpuShuffleExchangeExec => Nil
      case gpu: GpuExec => Seq(writer.json(gpu.operator(writer), "arrow"))
      case gpu: GpuBroadcastExchangeExec => Seq(writer.json(writer.child(gpu.child), "packed"))
      case _ => plan.children.flatMap(fragments(_, newWriter))
    })
  }

  /** A child as its parent sees it, so that each node is judged alone. */
  private final case class StandIn(plan: SparkPlan) extends LeafExecNode with GpuExec {
    override def output: Seq[Attribute] = plan.output

    override def outputPartitioning: Partitioning = plan.outputPartitioning

    override def outputOrdering: Seq[SortOrder] = plan.outputOrdering

    override def operator(writer: FragmentWriter): JValue = writer.input(output, "arrow")

    override protected def slotFeeds: RDD[Seq[Feed]] =
      throw new IllegalStateException("a stand-in is never executed")
  }
}
