package org.apache.spark.sql.sparkgpu.planning

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SparkPlan}
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.sparkgpu.expressions.FromCsv
import org.apache.spark.sql.sparkgpu.operators.GpuFilterExec
import org.apache.spark.sql.types.{BinaryType, StringType, TimestampNTZType}

/**
 * Gives each call of `from_json` or `from_csv` a projection of its own, which the device runs as an
 * operator. That parses every row, so a call that a condition guards stays where it is: the text
 * that the condition rules out may be in another format, and Spark would have to parse each such row.
 */
private[planning] object ParserCalls extends PredicateHelper {

  /** None if the filter has no such call. */
  def pulledOut(filter: FilterExec): Option[SparkPlan] = {
    val isGenerated = GpuFilterExec.isInGeneratedStage(filter)
    val all =
      if (isGenerated) GpuFilterExec.conjuncts(filter.condition)
      else splitConjunctivePredicates(filter.condition)
    val (guards, others) = all.span(!_.exists(isCall))
    // One filter for each keeps them in order.
    def stacked(conditions: Seq[Expression], child: SparkPlan) =
      conditions.foldLeft(child)((rows, condition) => FilterExec(condition, rows))
    // Outside Spark's generated stages, only false stops the evaluation.
    val unlessFalse = guards.reduceOption(And).map(guard => Coalesce(Seq(guard, Literal(true))))
    val guarded = stacked(if (isGenerated) guards else unlessFalse.toSeq, filter.child)
    val (simpler, rows) = pulledOut(if (isGenerated) others else all, guarded)
    if (!filter.condition.deterministic || (rows eq guarded)) None
    else {
      val rest = if (isGenerated) simpler else Seq(GpuFilterExec.asOneConjunct(simpler.reduce(And)))
      Some(ProjectExec(filter.output, stacked(rest, rows)))
    }
  }

  /** The expressions with columns in place of their calls, and a plan that has those columns. */
  def pulledOut[E <: Expression](expressions: Seq[E], child: SparkPlan): (Seq[E], SparkPlan) = {
    val calls = expressions.flatMap(unguardedCalls).distinct.filter { call =>
      // Where Spark runs the call outside its generated stages, it too computes all columns below.
      call.isInstanceOf[CodegenFallback] || !hasLazyColumns(child)
    }
    val moves = calls.iterator.map { call =>
      val (column, replacement) = moved(call)
      (call, replacement, ProjectExec(child.output :+ column, child))
    }
    moves.find(move => SupportCheck.accepts(move._3)).fold((expressions, child)) {
      case (call, replacement, project) =>
        val simpler = expressions.map(_.transformUp { case same if same == call => replacement })
        pulledOut(simpler.asInstanceOf[Seq[E]], project)
    }
  }

  /** A column for the call, and what then takes the call's place. */
  private def moved(call: Expression): (Alias, Expression) = call match {
    case csv: CsvToStructs =>
      val attempt = FromCsv.attempt(csv)
      attempt -> FromCsv(attempt.toAttribute, csv)
    case _ =>
      val parsed = Alias(call, "parsed")()
      parsed -> parsed.toAttribute
  }

  private def isCall(expression: Expression): Boolean =
    expression.isInstanceOf[JsonToStructs] || expression.isInstanceOf[CsvToStructs]

  private def unguardedCalls(expression: Expression): Seq[Expression] = expression match {
    case _ if isMovable(expression) => expression.children.flatMap(unguardedCalls) :+ expression
    case choice: ConditionalExpression => choice.alwaysEvaluatedInputs.flatMap(unguardedCalls)
    case _: And | _: Or => unguardedCalls(expression.children.head)
    case _: LambdaFunction => Nil
    case _ => expression.children.flatMap(unguardedCalls)
  }

  private def isMovable(expression: Expression): Boolean = expression match {
    case call: JsonToStructs =>
      // Spark lets the error for a bad timestamp_ntz in an array escape, in any mode.
      isColumn(call.child) && !call.dataType.existsRecursively(_ == TimestampNTZType)
    case call: CsvToStructs => call.deterministic
    case _ => false
  }

  /** Whether Spark could skip a column of these rows that might fail. The operator skips none. */
  private def hasLazyColumns(rows: SparkPlan): Boolean = rows match {
    case project: ProjectExec =>
      val computed = project.projectList.filter(LazyColumns.isComputed).map(_.children.head)
      computed.exists(value => !isColumn(value) && !value.isInstanceOf[TryEval]) ||
      hasLazyColumns(project.child)
    case _: FilterExec | _: BaseJoinExec => rows.children.exists(hasLazyColumns)
    case _ => false
  }

  private def isColumn(text: Expression): Boolean = text match {
    case field: GetStructField => isColumn(field.child)
    case cast: Cast if cast.dataType == StringType && cast.child.dataType == BinaryType =>
      isColumn(cast.child)
    case _ => text.isInstanceOf[Attribute]
  }
}
