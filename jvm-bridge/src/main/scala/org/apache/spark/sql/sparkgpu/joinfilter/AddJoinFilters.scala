package org.apache.spark.sql.sparkgpu.joinfilter

import scala.util.control.NonFatal

import org.apache.spark.sql.catalyst.expressions.{DynamicPruningExpression, Expression}
import org.apache.spark.sql.catalyst.optimizer.BuildLeft
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.QueryStageExec
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeExec, Exchange}
import org.apache.spark.sql.execution.joins._
import org.apache.spark.sql.sparkgpu.GpuSettings
import org.apache.spark.sql.sparkgpu.exchange.RetryCheck
import org.apache.spark.sql.sparkgpu.planning.{Harmless, InputSize}
import org.apache.spark.sql.types.{DateType, IntegralType}

/**
 * Filters a scan by the keys of a join's selective side, so that rows without a match never reach
 * an exchange. Adaptive execution runs this on each new plan. docs/join-filters.md has the rules.
 */
object AddJoinFilters extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan = {
    val settings = GpuSettings(conf)
    val applies = settings.enabled && conf.exchangeReuseEnabled &&
      plan.exists(_.isInstanceOf[BaseJoinExec]) && !InputSize.isSmall(plan, settings)
    if (!applies) plan
    else {
      try new Filtering(plan, settings(GpuSettings.JoinFilterMinScanBytes)).rewritten(plan)
      catch {
        case error @ (NonFatal(_) | _: LinkageError) =>
          logWarning("spark-gpu could not plan a query's join filters, and goes without.", error)
          plan
      }
    }
  }
}

private final class Filtering(query: SparkPlan, minScanBytes: Long) {
  import Filtering._

  private lazy val exchanges = query.collect { case exchange: Exchange => exchange }

  /** The scans below an exchange that Spark would reuse, which it cannot once the twins differ. */
  private lazy val twins: Seq[Seq[SparkPlan]] =
    exchanges
      .groupBy(_.canonicalized)
      .values
      .filter(_.size > 1)
      .flatten
      .map(_.collectLeaves())
      .toSeq

  private lazy val prunesPartitions =
    query.exists(_.expressions.exists(_.isInstanceOf[DynamicPruningExpression]))

  /** From the top down, so that a side which one join has filtered can filter the next. */
  def rewritten(node: SparkPlan): SparkPlan = node match {
    case filter: JoinFilterExec => filter
    case join: BaseJoinExec if join.children.exists(hasLargeScan) =>
      sourceSide(join).fold(join.mapChildren(rewritten)) { at =>
        val source = rewritten(join.children(at))
        val keys = Seq(join.leftKeys, join.rightKeys)
        val pairs = keys(at).zip(keys(1 - at)).filter(pair => isWhole(pair._1)).take(MostKeys)
        val target = pairs.foldLeft(join.children(1 - at)) { case (side, (sourceKey, key)) =>
          filtered(Lineage(side, key), Lineage(source, sourceKey), isBroadcast(join))
        }
        val sides = Seq(source, rewritten(target))
        join.withNewChildren(if (at == 0) sides else sides.reverse)
      }
    case _ => node.mapChildren(rewritten)
  }

  /** The position of the child whose keys decide which rows of the other one matter. */
  private def sourceSide(join: BaseJoinExec): Option[Int] = {
    val allowed = join.joinType match {
      case _: InnerLike | LeftSemi => Seq(0, 1)
      case LeftOuter | LeftExistence(_) => Seq(0)
      case RightOuter => Seq(1)
      case _ => Nil
    }
    val offered = join match {
      case hashed: BroadcastHashJoinExec => Seq(if (hashed.buildSide == BuildLeft) 0 else 1)
      case _: ShuffledJoin => Seq(0, 1)
      case _ => Nil
    }
    lazy val guesses = join.children.map(Guess.of)
    def isWorthWaitingFor(at: Int) = guesses(at).isSelective && guesses(at).nodes <= MostNodes &&
      (isBroadcast(join) || guesses(at).size <= LargestSource * guesses(1 - at).size)
    allowed
      .intersect(offered)
      .filter(at => isWorthWaitingFor(at) && hasLargeScan(join.children(1 - at)))
      .filter(_ => (join.leftKeys ++ join.rightKeys).forall(Harmless(_)))
      .sortBy(at => guesses(at).size)
      .headOption
  }

  private def filtered(target: Lineage, side: Lineage, isBroadcast: Boolean): SparkPlan = {
    val (above, rest) = target.path.span(step => !isScan(step.node))
    val source = if (isBroadcast) Some(side) else materialisedPart(side)
    val placed = for {
      from <- source
      scan <- rest.headOption
      if (isBroadcast || hasLargeScan(scan.node)) && mayCross(above.map(_.node), scan.node)
      if isStage(from.node) || !isFilteredBy(scan.key, scan.node)
      // Spark computes a projected column as late as it can, so even one below may miss a row.
      if !target.node.exists(node => node.isInstanceOf[ProjectExec] && !Harmless(node))
    } yield {
      val filter: SparkPlan = JoinFilterExec(scan.key, from.key, scan.node, from.node)
      val replaced = (above.map(_.node) :+ scan.node).tail
      above.zip(replaced).foldRight(filter) { case ((step, old), child) =>
        step.node.withNewChildren(step.node.children.map(each => if (each eq old) child else each))
      }
    }
    placed.getOrElse(target.node)
  }

  /** Within the join's own stage, the worker drops such rows first anyway. */
  private def mayCross(path: Seq[SparkPlan], scan: SparkPlan): Boolean = {
    val leaf = scan.collectLeaves().head
    val crossed = path.collect { case exchange: Exchange => exchange }
    def isCrossed(twin: Seq[SparkPlan]) = twin.exists(_ eq leaf) &&
      crossed.exists(exchange => twin.forall(own => exchange.exists(_ eq own)))
    // Adaptive execution gives a stage to every use of its logical plan.
    def isShared = leaf.logicalLink.forall { link =>
      query.collectLeaves().count(_.logicalLink.exists(_ eq link)) > 1
    }
    // Partition pruning must find its broadcast unchanged.
    val mayBePruning = crossed.exists(_.isInstanceOf[BroadcastExchangeExec]) && prunesPartitions
    crossed.nonEmpty && !mayBePruning && !twins.exists(isCrossed) && !isShared
  }

  /** The least that must be read, or computed again, for a superset of a shuffled side's keys. */
  private def materialisedPart(side: Lineage): Option[Lineage] = {
    // An aggregate stays whole: adaptive execution would take a lone first half for all of it.
    val (above, rest) = side.path.span { step =>
      !isStage(step.node) && !step.node.isInstanceOf[BaseAggregateExec]
    }
    (above ++ rest.headOption).reverse.find { step =>
      Guess.of(step.node).isSelective && isCheapAgain(step.node) &&
      RetryCheck.varying(step.node).isEmpty
    }
  }

  private def hasLargeScan(plan: SparkPlan): Boolean = plan.exists {
    case scan: FileSourceScanExec => scan.relation.sizeInBytes >= minScanBytes
    case _ => false
  }
}

private object Filtering {
  private val MostKeys = 2

  /** A source appears in the plan once more for each filter, and filters nest. */
  private val MostNodes = 300

  /** Times the size of the other side. */
  private val LargestSource = 4

  private def isBroadcast(join: BaseJoinExec): Boolean = join.isInstanceOf[BroadcastHashJoinExec]

  private def isWhole(key: Expression): Boolean =
    key.dataType.isInstanceOf[IntegralType] || key.dataType == DateType

  private def isStage(node: SparkPlan): Boolean =
    node.isInstanceOf[Exchange] || node.isInstanceOf[QueryStageExec]

  private def isFilteredBy(key: Expression, scan: SparkPlan): Boolean = scan match {
    case filter: JoinFilterExec => filter.key.semanticEquals(key) || isFilteredBy(key, filter.left)
    case _ => false
  }

  private def isCheapAgain(node: SparkPlan): Boolean =
    isStage(node) || (Harmless(node) && node.children.forall(isCheapAgain))

  /** With its own conditions and its earlier filters. */
  private def isScan(node: SparkPlan): Boolean = node match {
    case FilterExec(_, child) => isScan(child)
    case filter: JoinFilterExec => isScan(filter.left)
    case _ => node.isInstanceOf[FileSourceScanExec]
  }
}
