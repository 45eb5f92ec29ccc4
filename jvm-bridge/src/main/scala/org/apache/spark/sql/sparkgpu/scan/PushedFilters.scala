package org.apache.spark.sql.sparkgpu.scan

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.ScalarSubquery
import org.apache.spark.sql.sparkgpu.operators.GpuFilterExec
import org.apache.spark.sql.sparkgpu.planning.Harmless
import org.apache.spark.sql.types.{DoubleType, FloatType}

/** What the worker must know of the filters that Spark's reader would skip data by. */
private[scan] final class PushedFilters(filters: Seq[Expression]) {

  /** Those that the worker can hold against a row group's statistics. */
  def forStatistics: Seq[Expression] = filters.filterNot(_.exists {
    case _: Not | _: EndsWith | _: Contains | _: GetStructField => true
    case part => !isSimple(part)
  })

  /** Parquet's library and SQL disagree on these, where they meet NaN or a signed zero. */
  def floatTests: Seq[Expression] = filters.flatMap(_.collect {
    case test @ (_: BinaryComparison | _: In | _: InSet) if isOfStoredFloat(test) => test
  })

  /** What may fail on a row before a later condition, by which Spark's reader may have skipped it. */
  def leading: Option[Expression] = {
    val conditions = filters.reduceOption(And).toSeq.flatMap(GpuFilterExec.conjuncts)
    val lastPushed = conditions.lastIndexWhere(!_.exists(!isSimple(_)))
    val lastRisky = conditions.take(lastPushed).lastIndexWhere {
      case _: BloomFilterMightContain => false
      case condition => !Harmless(condition)
    }
    conditions.take(lastRisky + 1).reduceOption(And)
  }

  private def isSimple(part: Expression): Boolean = part match {
    case _: And | _: Or | _: Not | _: IsNull | _: IsNotNull | _: In | _: InSet => true
    case _: BinaryComparison | _: StartsWith | _: EndsWith | _: Contains => true
    case _: Attribute | _: GetStructField => true
    case _ => isConstant(part)
  }

  private def isConstant(value: Expression): Boolean =
    value.isInstanceOf[Literal] || value.isInstanceOf[ScalarSubquery]

  private def isOfStoredFloat(test: Expression): Boolean =
    test.children.filterNot(isConstant) match {
      case Seq(value) => isStored(value) && Seq(FloatType, DoubleType).contains(value.dataType)
      case _ => false
    }

  private def isStored(value: Expression): Boolean = value match {
    case field: GetStructField => isStored(field.child)
    case _ => value.isInstanceOf[Attribute]
  }
}
