package org.apache.spark.sql.sparkgpu.exchange

import org.apache.spark.internal.config.ConfigEntry
import org.apache.spark.rdd.{DeterministicLevel, RDD}
import org.apache.spark.sql.catalyst.expressions.{AttributeSet, Expression, NamedExpression}
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.plans.physical.RoundRobinPartitioning
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.QueryStageExec
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sparkgpu.operators._
import org.apache.spark.sql.types.{DoubleType, FloatType}

/**
 * What a map task that runs again must repeat, if the reducers that have finished are to stand.
 * Where it does not, Spark reruns them or fails the job.
 *
 * Reducers may read different attempts as long as each row goes to the same partition in all of
 * them. Row order, the last bits of a float sum and how a partial aggregate splits its groups can
 * all vary on a GPU, but matter only when they choose a row's partition.
 */
private[sparkgpu] sealed trait RetryCheck

private[sparkgpu] object RetryCheck {
  case object Unchecked extends RetryCheck

  /** For sources that may change unseen, where the session has Spark guard against them. */
  case object SameRowCounts extends RetryCheck

  case object SameBytes extends RetryCheck

  private val GuardSetting = "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch"

  def apply(shuffle: GpuShuffleExchangeExec, blocks: RDD[_]): RetryCheck = shuffle.child match {
    case _ if shuffle.outputPartitioning.numPartitions == 1 => Unchecked
    case _ if rowsMayMove(shuffle, blocks.outputDeterministicLevel) => SameBytes
    case aggregate: GpuHashAggregateExec if aggregate.partial => Unchecked
    case _ if guardsSources(shuffle.conf) => SameRowCounts
    case _ => Unchecked
  }

  /** Spark has had the setting since 4.1. */
  private def guardsSources(conf: SQLConf): Boolean =
    ConfigEntry.findEntry(GuardSetting) != null && conf.getConfString(GuardSetting).trim.toBoolean

  private def rowsMayMove(shuffle: GpuShuffleExchangeExec, level: DeterministicLevel.Value) =
    level == DeterministicLevel.INDETERMINATE || (shuffle.outputPartitioning match {
      case _: RoundRobinPartitioning =>
        varying(shuffle.child).nonEmpty ||
        (level == DeterministicLevel.UNORDERED && !shuffle.conf.sortBeforeRepartition)
      case _ => shuffle.references.intersect(varying(shuffle)).nonEmpty
    })

  /** The columns, at or below `plan`, whose values may differ between attempts. */
  def varying(plan: SparkPlan): AttributeSet = {
    val inputs = plan match {
      case stage: QueryStageExec => Seq(stage.plan)
      case reused: ReusedExchangeExec => Seq(reused.child)
      case _ => plan.children
    }
    val below = AttributeSet.fromAttributeSets(inputs.map(varying))
    def computed(keys: Seq[NamedExpression]) =
      plan.outputSet -- keys.filter(_.references.intersect(below).isEmpty).map(_.toAttribute)
    below ++ (plan match {
      case _: ReusedExchangeExec | _: UnionExec | _: GpuUnionExec =>
        AttributeSet(inputs.flatMap(_.output.zip(plan.output)).collect {
          case (input, output) if below.contains(input) => output
        })
      case _ if picksRows(plan) || !plan.expressions.forall(_.deterministic) => plan.outputSet
      case gpu: GpuHashAggregateExec if gpu.calls.exists(dependsOnOrder) => computed(gpu.keys)
      case spark: BaseAggregateExec if spark.aggregateExpressions.exists(dependsOnOrder) =>
        computed(spark.groupingExpressions)
      case _ if plan.expressions.exists(reads(below)) => plan.outputSet -- plan.inputSet
      case _ => AttributeSet.empty
    })
  }

  private def reads(columns: AttributeSet)(expression: Expression): Boolean =
    expression.references.intersect(columns).nonEmpty

  private def picksRows(plan: SparkPlan): Boolean = plan match {
    case sort: GpuSortExec => sort.limit.nonEmpty
    case _: GpuLimitExec | _: LimitExec | _: TakeOrderedAndProjectExec | _: SampleExec => true
    case _ => false
  }

  private def dependsOnOrder(call: AggregateExpression): Boolean = call.aggregateFunction match {
    case _: Count | _: Min | _: Max => false
    case sum @ (_: Sum | _: Average) =>
      sum.aggBufferAttributes.exists(b => b.dataType == DoubleType || b.dataType == FloatType)
    case _ => true
  }
}
