package org.apache.spark.sql.sparkgpu.io

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.ScalarSubquery
import org.apache.spark.sql.sparkgpu.expressions.SafeToReorder
import org.apache.spark.sql.sparkgpu.operators.GpuFilterExec
import org.apache.spark.sql.types.{DoubleType, FloatType}

/** Sorts out the filters that Spark's reader would push down, for the worker to match it. */
private[io] final class PushedFilters(filters: Seq[Expression]) {
  import PushedFilters._

  /** The filters that the worker can test against a row group's statistics. */
  def forStatistics: Seq[Expression] = filters.filterNot(_.exists {
    case _: Not | _: EndsWith | _: Contains | _: GetStructField => true
    // Spark pushes no part of a filter that compares two columns.
    case test @ (_: BinaryComparison | _: In | _: StartsWith) =>
      test.children.count(!isConstant(_)) > 1
    case part => !isSimple(part)
  })

  /**
   * Comparisons of floats. The Parquet library and SQL disagree on these for NaN and signed zeros.
   */
  def floatTests: Seq[Expression] = filters.flatMap(_.collect {
    case test @ (_: BinaryComparison | _: In | _: InSet) if isOfStoredFloat(test) => test
  })

  /**
   * The conditions that can raise an error and come before a pushed filter. Spark's reader may skip
   * a row by the pushed filter, and then they never fail on it.
   */
  def risky: Seq[Expression] = {
    val lastPushed = conditions.lastIndexWhere(!_.exists(!isSimple(_)))
    conditions.take(lastPushed).filter {
      case _: BloomFilterMightContain => false
      case condition => !SafeToReorder(condition)
    }
  }

  /** All the conditions up to the last that is risky. */
  def leading: Option[Expression] =
    risky.lastOption.map(last => conditions.take(conditions.indexOf(last) + 1).reduce(And))

  private lazy val conditions = filters.reduceOption(And).toSeq.flatMap(GpuFilterExec.conjuncts)

  private def isSimple(part: Expression): Boolean = part match {
    case _: And | _: Or | _: Not | _: IsNull | _: IsNotNull | _: In | _: InSet => true
    case _: BinaryComparison | _: StartsWith | _: EndsWith | _: Contains => true
    case _: Attribute | _: GetStructField => true
    case _ => isConstant(part)
  }

  private def isOfStoredFloat(test: Expression): Boolean =
    test.children.filterNot(isConstant) match {
      case Seq(value) => isStored(value) && Seq(FloatType, DoubleType).contains(value.dataType)
      case _ => false
    }
}

private[io] object PushedFilters {
  def isConstant(value: Expression): Boolean =
    value.isInstanceOf[Literal] || value.isInstanceOf[ScalarSubquery]

  def isStored(value: Expression): Boolean = value match {
    case field: GetStructField => isStored(field.child)
    case _ => value.isInstanceOf[Attribute]
  }
}
