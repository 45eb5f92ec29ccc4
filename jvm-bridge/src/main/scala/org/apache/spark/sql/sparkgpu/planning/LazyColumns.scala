package org.apache.spark.sql.sparkgpu.planning

import scala.annotation.tailrec

import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, AttributeSet, Literal}
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SparkPlan}
import org.apache.spark.sql.execution.joins.BaseJoinExec

/**
 * Spark and the device both compute a projected column only when it is needed, so a row that a
 * filter or join drops first raises no error. A batch that crosses between them has every value.
 * So a projection and the nodes that carry its columns past such a drop run in the same place.
 */
private[planning] object LazyColumns {
  private val Reason = "a neighbour on Spark must not compute columns for rows that are dropped"

  def keepTogether(plan: SparkPlan, reasons: Map[Int, String]): Map[Int, String] =
    if (reasons.isEmpty) reasons else spread(groups(plan, Nil), reasons)

  @tailrec
  private def spread(groups: Seq[Seq[Int]], reasons: Map[Int, String]): Map[Int, String] =
    groups.filter(_.exists(reasons.contains)).flatten.filterNot(reasons.contains) match {
      case Seq() => reasons
      case others => spread(groups, reasons ++ others.map(_ -> Reason))
    }

  /** `above` holds the nodes that take this one's rows one at a time, nearest first. */
  private def groups(node: SparkPlan, above: List[SparkPlan]): Seq[Seq[Int]] = node match {
    case project: ProjectExec =>
      val columns = computed(project)
      val carriers = above.takeWhile(_.outputSet.intersect(columns).nonEmpty)
      val upToLastDrop = carriers.reverse.dropWhile(_.isInstanceOf[ProjectExec])
      (project +: upToLastDrop).map(_.id) +: groups(project.child, node :: above)
    case _: FilterExec | _: BaseJoinExec => node.children.flatMap(groups(_, node :: above))
    case _ => node.children.flatMap(groups(_, Nil))
  }

  private def computed(project: ProjectExec): AttributeSet =
    AttributeSet(project.projectList.flatMap {
      case Alias(_: Attribute | _: Literal, _) | _: Attribute => None
      case column => Some(column.toAttribute)
    })
}
