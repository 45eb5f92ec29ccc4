package org.apache.spark.sql.sparkgpu.io.csv

import org.apache.spark.sql.catalyst.csv.CSVOptions
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.util.DropMalformedMode
import org.apache.spark.sql.execution.{ProjectExec, SparkPlan}
import org.apache.spark.sql.sparkgpu.fragment.{Converter, PhysicalProperties}
import org.apache.spark.sql.sparkgpu.io.lines.{GpuParseExec, LineFormat}
import org.apache.spark.sql.sparkgpu.plan.FragmentWriter
import org.apache.spark.sql.types.{StringType, StructType}
import org.json4s.JValue

/** `parsed` is an attempt at `from_csv`, as expressions/FromCsv.scala describes. */
case class GpuFromCsvExec(parsed: Alias, child: SparkPlan, properties: PhysicalProperties)
    extends GpuParseExec {

  override def operator(writer: FragmentWriter): JValue = {
    val text = if (call.child.isInstanceOf[Attribute]) call.child else TryEval(call.child)
    writer.operator("FromCsv", this)(fields(writer, text, records.options): _*)
  }

  // Spark 4's call forgets the name of its corrupt-record column when it is serialised.
  override protected def sparkParser: Expression = TryEval(
    call.copy(
      options =
        call.options + (CSVOptions.COLUMN_NAME_OF_CORRUPT_RECORD -> csv.columnNameOfCorruptRecord),
      child = BoundReference(0, StringType, nullable = true)))

  override protected def primer: Option[String] = Some(CsvRecordFormat.Primer)

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)

  private def call = parsed.child.children.head.asInstanceOf[CsvToStructs]

  private def result = call.dataType.asInstanceOf[StructType]

  // The text is a string already, whatever encoding the options name.
  private def csv = new CSVOptions(
    call.options,
    columnPruning = true,
    call.timeZoneId.get,
    conf.columnNameOfCorruptRecord)

  private def records = new CsvRecordFormat(csv, call.schema.asNullable, result, charset = "UTF-8")

  private def reasonAgainst: Option[String] = LineFormat.unlessInvalid {
    val corrupt = csv.columnNameOfCorruptRecord
    ExprUtils.verifyColumnNameOfCorruptRecord(call.schema.asNullable, corrupt)
    val inOrder = call.schema.fieldNames.toSeq.filter(result.fieldNames.contains(_))
    val isPruned = result.size < call.schema.size
    records.reasonAgainst.orElse(
      LineFormat.firstOf(
        (csv.parseMode == DropMalformedMode) -> "from_csv has no mode DROPMALFORMED",
        (inOrder != result.fieldNames.toSeq) -> "its fields are repeated or out of order",
        // Spark then looks for the fields in the wrong places.
        (isPruned && call.schema.fieldNames.contains(corrupt)) ->
          "only some fields are read of a schema with a corrupt-record column",
        (result.size == 0 || result.fieldNames.sameElements(Seq(corrupt))) -> "it reads no field"
      ))
  }
}

object GpuFromCsvExec extends Converter {
  override def convert: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case project @ ProjectExec(carried :+ (parsed @ Alias(TryEval(_: CsvToStructs), _)), child)
        if carried == child.output =>
      val node = GpuFromCsvExec(parsed.asInstanceOf[Alias], child, PhysicalProperties.of(project))
      node.reasonAgainst.toLeft(node)
  }
}
