package org.apache.spark.sql.sparkgpu.io

import org.apache.spark.SparkContext
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.sparkgpu.protocol.Metric

/** What the worker counts in a scan of Parquet files, whichever kind of table they belong to. */
private[io] object ParquetMetrics {
  def apply(context: SparkContext): Map[String, SQLMetric] = Map(
    Metric.DeviceBytes -> SQLMetrics.createSizeMetric(context, "size decoded on the device"),
    Metric.SparkRows -> SQLMetrics.createMetric(context, "number of rows read by Spark"),
    Metric.SkippedRowGroups -> SQLMetrics.createMetric(context, "number of row groups skipped")
  )
}
