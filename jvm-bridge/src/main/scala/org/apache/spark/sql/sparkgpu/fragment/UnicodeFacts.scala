package org.apache.spark.sql.sparkgpu.fragment

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.sparkgpu.shims.CaseMappings

/** Each release of Java and of ICU has its own Unicode, so the worker is told of this JVM's. */
private[fragment] object UnicodeFacts {
  private val NeedsCategories = """\\[pPbB]""".r

  def neededBy(expression: Expression): Map[String, String] = expression match {
    case _: Upper => CaseMappings.upper
    case _: Lower => CaseMappings.lower
    case _: InitCap => CaseMappings.lower ++ CaseMappings.title
    case _: RLike | _: RegExpExtractBase | _: RegExpReplace | _: StringSplit =>
      expression.children(1) match {
        case Literal(pattern, _) if NeedsCategories.findFirstIn(s"$pattern").isDefined => categories
        case _ => Map.empty
      }
    case _ => Map.empty
  }

  /** The first code point and the `Character.getType` of each run, in turn. */
  private lazy val categories = {
    val starts = (0 to Character.MAX_CODE_POINT).filter { point =>
      point == 0 || Character.getType(point) != Character.getType(point - 1)
    }
    val runs = starts.map(point => s"$point ${Character.getType(point)}")
    Map("jvm.categories" -> runs.mkString(" "))
  }
}
