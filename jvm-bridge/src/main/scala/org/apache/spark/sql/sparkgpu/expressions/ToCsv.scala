package org.apache.spark.sql.sparkgpu.expressions

import java.util.Locale

import scala.util.Try

import org.apache.spark.sql.catalyst.csv.CSVOptions
import org.apache.spark.sql.catalyst.expressions.{Expression, StructsToCsv}
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.internal.SQLConf
import org.json4s.{JArray, JBool, JField, JObject, JString}

/** A call of `to_csv`. It gives a line without its ending, or null where a file would get none. */
object ToCsv {

  /** The options that the device follows, or that have no effect on the text of a row. */
  private val Followed = """
    sep delimiter quote escape charToEscapeQuoteEscaping comment lineSep escapeQuotes quoteAll
    ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace nullValue emptyValue dateFormat timestampFormat
    timestampNTZFormat timeZone locale header enforceSchema encoding charset multiLine nanValue
    positiveInf negativeInf preferDate enableDateTimeParsingFallback maxColumns maxCharsPerColumn
    mode columnNameOfCorruptRecord unescapedQuoteHandling inferSchema samplingRatio compression codec
    extension columnPruning inputBufferSize
  """

  /** The call, in the time zone of its options if they name one. */
  def unapply(expression: Expression): Option[StructsToCsv] = Some(expression).collect {
    case call: StructsToCsv =>
      call.copy(timeZoneId =
        CaseInsensitiveMap(call.options).get("timeZone").orElse(call.timeZoneId))
  }

  /** What the options and settings come to. Any other field keeps the call on Spark. */
  def fields(call: StructsToCsv): List[JField] = {
    val unknown = FormatOptions.unknown(call.options, CSVOptions, Followed)
    val quotesNulls = SQLConf.LEGACY_NULL_VALUE_WRITTEN_AS_QUOTED_EMPTY_STRING_CSV
    unknown.toList.map(name => s"the option $name" -> JString("set")) ++
      Some(quotesNulls.key -> JBool(true)).filter(_ => SQLConf.get.getConf(quotesNulls)) ++
      Try(resolved(call)).getOrElse(List("options" -> JString("invalid")))
  }

  private def resolved(call: StructsToCsv): List[JField] = {
    val csv = new CSVOptions(call.options, columnPruning = true, call.timeZoneId.get)
    val settings = csv.asWriterSettings
    val format = settings.getFormat
    def text(value: Any) = JString(value.toString) // A null option throws, and so is invalid.
    val patterns =
      List(csv.dateFormatInWrite, csv.timestampFormatInWrite, csv.timestampNTZFormatInWrite)
    val style = JObject(
      "delimiter" -> text(format.getDelimiterString),
      "line_separator" -> text(format.getLineSeparatorString),
      "null_value" -> text(settings.getNullValue),
      "empty_value" -> text(settings.getEmptyValue),
      "quote" -> text(format.getQuote),
      "escape" -> text(format.getQuoteEscape),
      "escape_of_escape" -> text(format.getCharToEscapeQuoteEscaping),
      "comment" -> text(format.getComment),
      "quotes_all" -> JBool(settings.getQuoteAllFields),
      "quotes_quotes" -> JBool(settings.isQuoteEscapingEnabled),
      "trims_leading" -> JBool(settings.getIgnoreLeadingWhitespaces),
      "trims_trailing" -> JBool(settings.getIgnoreTrailingWhitespaces)
    )
    Some("the option locale" -> text(csv.locale)).filter(_ => csv.locale != Locale.US).toList ++
      List(
        "patterns" -> JArray(patterns.map(text)),
        "timeZoneId" -> text(call.timeZoneId.get),
        "style" -> style
      )
  }
}
