package org.apache.spark.sql.sparkgpu.fragment

import java.util.Locale

import scala.jdk.CollectionConverters._

import com.ibm.icu.lang.UCharacter
import com.ibm.icu.text.UnicodeSet
import org.apache.spark.sql.catalyst.expressions._

/** Each release of Java and of ICU has its own Unicode, so the worker is told of this JVM's. */
private[fragment] object UnicodeFacts {
  private val NeedsCategories = """\\[pPbB]""".r

  def neededBy(expression: Expression): Map[String, String] = expression match {
    case _: Upper => upper
    case _: Lower => lower
    case _: InitCap => lower ++ title
    case _: RLike | _: RegExpExtractBase | _: RegExpReplace | _: StringSplit =>
      expression.children(1) match {
        case Literal(pattern, _) if NeedsCategories.findFirstIn(s"$pattern").isDefined => categories
        case _ => Map.empty
      }
    case _ => Map.empty
  }

  private def language = "jvm.language" -> Locale.getDefault.getLanguage

  private lazy val upper = Map(
    language,
    "jvm.icuUpper" -> mapping(UCharacter.toUpperCase(Locale.ROOT, _)),
    "jvm.upper" -> mapping(_.toUpperCase(Locale.ROOT)))

  private lazy val lower = Map(
    language,
    "jvm.icuLower" -> mapping(UCharacter.toLowerCase(Locale.ROOT, _)),
    "jvm.cased" -> edges("[:Cased:]"),
    "jvm.caseIgnorable" -> edges("[:Case_Ignorable:]")
  )

  /** Spark takes the full mapping only where it has several characters. */
  private lazy val title = Map("jvm.icuTitle" -> mapping { character =>
    val full = UCharacter.toTitleCase(Locale.ROOT, character, null)
    if (full.codePointCount(0, full.length) > 1) full
    else Character.toString(UCharacter.toTitleCase(character.codePointAt(0)))
  })

  /** The first code point and the `Character.getType` of each run, in turn. */
  private lazy val categories = {
    val starts = (0 to Character.MAX_CODE_POINT).filter { point =>
      point == 0 || Character.getType(point) != Character.getType(point - 1)
    }
    val runs = starts.map(point => s"$point ${Character.getType(point)}")
    Map("jvm.categories" -> runs.mkString(" "))
  }

  /** Words of a character that changes, and then what it becomes. */
  private def mapping(change: String => String): String = {
    val characters = new UnicodeSet("[[:Cased:][:Changes_When_Casemapped:]]").asScala.toSeq
    characters.collect { case c if change(c) != c => c + change(c) }.mkString(" ")
  }

  /** The code points at which a set starts and stops, in turn. */
  private def edges(pattern: String): String = {
    val ranges = new UnicodeSet(pattern).ranges.asScala.iterator
    ranges.map(range => s"${range.codepoint} ${range.codepointEnd + 1}").mkString(" ")
  }
}
