package org.apache.spark.sql.sparkgpu.io.csv

import org.apache.spark.sql.catalyst.csv.CSVOptions
import org.apache.spark.sql.catalyst.util.PermissiveMode
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sparkgpu.io.lines.LineFormat
import org.apache.spark.sql.types.StructType
import org.json4s.{JArray, JBool, JField, JInt, JNull, JString, JValue}

/** What a scan and `from_csv` share: how to read the fields of `result` from records of `whole`. */
private final class CsvRecordFormat(
    csv: CSVOptions,
    whole: StructType,
    result: StructType,
    charset: String) {
  private val stored = LineFormat.without(csv.columnNameOfCorruptRecord, whole)
  private val read = LineFormat.without(csv.columnNameOfCorruptRecord, result)

  def reasonAgainst: Option[String] = {
    val marks = Seq(csv.quote, csv.escape).filter(_ => csv.quote != '\u0000')
    val hasPlainMarks = csv.delimiter.length == 1 && !marks.contains(csv.delimiter.head) &&
      csv.delimiter.forall(c => c > 0 && c < 0x80 && c != '\n' && c != '\r') &&
      marks.forall(c => c > ' ' && c < 0x80) && csv.comment < 0x80
    LineFormat
      .unknownOption(csv.parameters, CSVOptions, CsvRecordFormat.Followed)
      .orElse(LineFormat.reasonAgainst(result, csv.locale))
      .orElse(LineFormat.firstOf(
        csv.multiLine -> "the option multiLine is not supported",
        // In this mode the tokenizer can carry the rest of a bad line over into the next.
        (csv.unescapedQuoteHandling.name == "BACK_TO_DELIMITER") ->
          "unescapedQuoteHandling=BACK_TO_DELIMITER is not supported",
        !hasPlainMarks -> "the separator, quote, escape and comment must be single ASCII characters",
        !charset.matches(CsvRecordFormat.Charsets) -> s"the encoding $charset is not supported",
        csv.inputBufferSize.nonEmpty -> s"${SQLConf.CSV_INPUT_BUFFER_SIZE.key} is set",
        (read.distinct.size < read.size) -> "two columns have one name",
        texts.contains(null) -> "an option is null"
      ))
  }

  def options: List[JField] = {
    def optional(isSet: Boolean, number: Int): JValue = if (isSet) JInt(number) else JNull
    val fields = result.toList.map(field => optional(read.contains(field), stored.indexOf(field)))
    // Spark counts a line's fields unless it can skip some, or needs none.
    val isPruned = csv.columnPruning && (read.size < stored.size || read.isEmpty)
    val times = Seq(csv.dateFormatInRead, csv.timestampFormatInRead, csv.timestampNTZFormatInRead)
    LineFormat.timeOptions(csv.zoneId, times: _*) ++ List(
      "fields" -> JArray(fields),
      "required_fields" -> optional(!isPruned, stored.size),
      "most_fields" -> JInt(csv.maxColumns),
      "most_characters" -> optional(csv.maxCharsPerColumn != -1, csv.maxCharsPerColumn),
      "is_permissive" -> JBool(csv.parseMode == PermissiveMode),
      "header" -> JBool(csv.headerFlag),
      "delimiter" -> JInt(csv.delimiter.head.toInt),
      "quote" -> JInt(csv.quote.toInt),
      "escape" -> JInt(csv.escape.toInt),
      "comment" -> optional(csv.isCommentSet, csv.comment.toInt),
      "trims_leading" -> JBool(csv.ignoreLeadingWhiteSpaceInRead),
      "trims_trailing" -> JBool(csv.ignoreTrailingWhiteSpaceInRead),
      "is_utf8" -> JBool(charset == "UTF-8"),
      "null_value" -> JString(csv.nullValue),
      "empty_value" -> JString(csv.emptyValueInRead),
      "nan" -> JString(csv.nanValue),
      "infinity" -> JString(csv.positiveInf),
      "negative_infinity" -> JString(csv.negativeInf)
    )
  }

  private def texts =
    Seq(csv.nullValue, csv.emptyValueInRead, csv.nanValue, csv.positiveInf, csv.negativeInf)
}

private object CsvRecordFormat {

  /** The tokenizer reads its first line in another way than the rest, so it is given this one. */
  val Primer = "é"

  /** The options that the device follows, or that have no effect on a line that it accepts. */
  private val Followed = """
    sep delimiter quote escape comment header enforceSchema encoding charset lineSep multiLine
    ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace nullValue emptyValue nanValue positiveInf
    negativeInf dateFormat timestampFormat timestampNTZFormat timeZone locale preferDate
    enableDateTimeParsingFallback maxColumns maxCharsPerColumn mode columnNameOfCorruptRecord
    unescapedQuoteHandling inferSchema samplingRatio escapeQuotes quoteAll compression codec
    extension
  """

  /** In these, a line of ASCII is what it seems. */
  private val Charsets = "UTF-8|US-ASCII|ISO-8859-\\d+|windows-125\\d"
}
