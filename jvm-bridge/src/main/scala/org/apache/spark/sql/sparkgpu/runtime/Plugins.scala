package org.apache.spark.sql.sparkgpu.runtime

import java.util.{Collections, Map => JavaMap}
import java.util.concurrent.TimeUnit.SECONDS

import org.apache.spark.{SparkConf, SparkContext}
import org.apache.spark.api.plugin.{DriverPlugin, ExecutorPlugin, PluginContext}
import org.apache.spark.internal.Logging
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.internal.StaticSQLConf.SPARK_SESSION_EXTENSIONS
import org.apache.spark.sql.sparkgpu.GpuSettings
import org.apache.spark.util.{ThreadUtils, Utils}

/** Installs the planner's rules, and starts the worker that they ask. */
final class GpuDriverPlugin extends DriverPlugin with Logging {
  private var host: Option[WorkerHost] = None

  override def init(spark: SparkContext, context: PluginContext): JavaMap[String, String] = {
    val settings = GpuSettings(spark.conf)
    settings.warnings.foreach(logWarning(_))
    settings.validate()

    val extensions = spark.conf.get(SPARK_SESSION_EXTENSIONS).getOrElse(Nil)
    val ours = "org.apache.spark.sql.sparkgpu.GpuExtensions"
    spark.conf.set(SPARK_SESSION_EXTENSIONS, (extensions :+ ours).distinct)

    // In local mode the driver is the executor too.
    host = Some(new WorkerHost(spark.conf, withDevice = spark.isLocal, stillRunning))
    Collections.emptyMap()
  }

  /** Spark's last call while it starts, so the worker and the context start side by side. */
  override def registerMetrics(appId: String, context: PluginContext): Unit =
    host.foreach(_.awaitReady())

  /** An executor asks which of some SQL executions still run. */
  override def receive(message: Any): AnyRef =
    stillRunning(message.asInstanceOf[Array[Long]].toSet).toArray

  override def shutdown(): Unit = host.foreach(_.stop())

  private def stillRunning(executions: Set[Long]): Set[Long] =
    executions.filter(SQLExecution.getQueryExecution(_) != null)
}

/** Starts the worker that runs an executor's fragments. */
final class GpuExecutorPlugin extends ExecutorPlugin {
  private var host: Option[WorkerHost] = None

  override def init(context: PluginContext, extra: JavaMap[String, String]): Unit =
    if (context.executorID != SparkContext.DRIVER_IDENTIFIER) {
      def ask(executions: Set[Long]) =
        context.ask(executions.toArray).asInstanceOf[Array[Long]].toSet
      host = Some(new WorkerHost(context.conf, withDevice = true, ask))
      host.foreach(_.awaitReady())
    }

  override def shutdown(): Unit = host.foreach(_.stop())
}

/** Makes a worker this JVM's own, and tidies up after its queries. */
private final class WorkerHost(
    conf: SparkConf,
    withDevice: Boolean,
    stillRunning: Set[Long] => Set[Long]
) {
  private val worker = new Worker(conf, withDevice)
  private val timer = ThreadUtils.newDaemonSingleThreadScheduledExecutor("spark-gpu-tidy")
  Worker.current = Some(worker)
  timer.scheduleWithFixedDelay(() => Utils.tryLogNonFatalError(tidy()), 1, 1, SECONDS)

  def awaitReady(): Unit = worker.awaitReady()

  def stop(): Unit = {
    timer.shutdown()
    Worker.current = None
    worker.stop()
  }

  private def tidy(): Unit = {
    worker.closeIdleChannels()
    worker.broadcasts.sweep(stillRunning)
  }
}
