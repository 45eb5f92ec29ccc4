package org.apache.spark.sql.sparkgpu.planning

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{LeafExecNode, ProjectExec, SparkPlan, WholeStageCodegenExec}
import org.apache.spark.sql.execution.exchange.Exchange
import org.apache.spark.sql.sparkgpu.exchange.{GpuBroadcastExchangeExec, GpuShuffleExchangeExec}
import org.apache.spark.sql.sparkgpu.fragment.{FragmentWriter, GpuExec, GpuPlan}
import org.apache.spark.sql.sparkgpu.operators.GpuSortExec
import org.apache.spark.sql.sparkgpu.runtime.{Feed, Planner}
import org.apache.spark.sql.sparkgpu.scan.SkippedRows
import org.json4s.JValue

/** Decides for each node of a plan whether it can run on the device, in one call to the worker. */
private[planning] object Verdicts {
  private val NoConverter = "the operator is not supported"
  private val FileName = "the query asks which file each row comes from"

  /** By node id, why nodes must stay on Spark. */
  def reasons(plan: SparkPlan): Map[Int, String] =
    SkippedRows.reasons(plan) ++ judged(plan, tried(plan, readsFileName = false))

  /** Whether some part of a node with this reason might still run on the device. */
  def allowsSplitting(reason: String): Boolean = reason != FileName && reason != NoConverter

  /** False without a worker, or under a setting that keeps everything on Spark. */
  def acceptsAnything(plan: SparkPlan): Boolean = accepts(ProjectExec(Nil, ProjectExec(Nil, plan)))

  def accepts(node: SparkPlan): Boolean = judged(node, Seq(node.id -> convert(node))).isEmpty

  /** Those of the expressions that the device cannot compute from the rows of `child`. */
  def lacking(expressions: Seq[Expression], child: SparkPlan): Set[Expression] =
    if (expressions.isEmpty || !accepts(ProjectExec(Nil, child))) expressions.toSet
    else {
      val trials = expressions.zipWithIndex.map { case (expression, at) =>
        val inputs = ProjectExec(expression.references.toSeq, child)
        at -> convert(ProjectExec(Seq(Alias(expression, "trial")()), inputs))
      }
      judged(child, trials).keySet.map(expressions)
    }

  private def judged(
      plan: SparkPlan,
      trials: Seq[(Int, Either[String, SparkPlan])]): Map[Int, String] = {
    val newWriter = FragmentWriter.forPlanning(plan.conf)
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
      val trial = if (pinned) Left(FileName) else convert(node)
      (node.id -> trial) +: node.children.flatMap(tried(_, pinned))
    }

  private def isAboutInputFile(expression: Expression): Boolean = expression match {
    case _: InputFileName | _: InputFileBlockStart | _: InputFileBlockLength => true
    case _ => false
  }

  private def convert(node: SparkPlan): Either[String, SparkPlan] =
    node.expressions.flatMap(_.find(_.isInstanceOf[Nondeterministic])).headOption match {
      case _ if !Converter.handles(node) => Left(NoConverter)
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
