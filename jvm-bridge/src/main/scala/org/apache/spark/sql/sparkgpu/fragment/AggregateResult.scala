package org.apache.spark.sql.sparkgpu.fragment

import org.apache.spark.sql.catalyst.expressions.{Expression, Unevaluable}
import org.apache.spark.sql.types.DataType

/**
 * What an imperative aggregate makes of its buffer. Only the device computes it.
 *
 * @param children
 *   the function, which refers to no column, then its buffer, then any tables that it needs
 */
case class AggregateResult(children: Seq[Expression]) extends Expression with Unevaluable {
  override def dataType: DataType = children.head.dataType

  override def nullable: Boolean = children.head.nullable

  override def prettyName: String = children.head.prettyName

  override protected def withNewChildrenInternal(all: IndexedSeq[Expression]): Expression =
    copy(all)
}
