package org.apache.spark.sql.sparkgpu.shims

import java.util.Locale

import scala.jdk.CollectionConverters._

import com.ibm.icu.lang.UCharacter
import com.ibm.icu.text.UnicodeSet

/** The tables by which Spark's own ICU changes case, as facts for the worker. */
private[sparkgpu] object CaseMappings {
  private def language = "jvm.language" -> Locale.getDefault.getLanguage

  lazy val upper: Map[String, String] = Map(
    language,
    "jvm.icuUpper" -> mapping(UCharacter.toUpperCase(Locale.ROOT, _)),
    "jvm.upper" -> mapping(_.toUpperCase(Locale.ROOT)))

  lazy val lower: Map[String, String] = Map(
    language,
    "jvm.icuLower" -> mapping(UCharacter.toLowerCase(Locale.ROOT, _)),
    "jvm.cased" -> edges("[:Cased:]"),
    "jvm.caseIgnorable" -> edges("[:Case_Ignorable:]")
  )

  /** Spark takes the full mapping only where it has several characters. */
  lazy val title: Map[String, String] = Map("jvm.icuTitle" -> mapping { character =>
    val full = UCharacter.toTitleCase(Locale.ROOT, character, null)
    if (full.codePointCount(0, full.length) > 1) full
    else Character.toString(UCharacter.toTitleCase(character.codePointAt(0)))
  })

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
