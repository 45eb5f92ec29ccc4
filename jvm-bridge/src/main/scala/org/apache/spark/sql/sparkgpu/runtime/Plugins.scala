package org.apache.spark.sql.sparkgpu.runtime

import java.util.{Collections, Map => JavaMap}
import java.util.concurrent.ExecutorService
import java.util.concurrent.TimeUnit.MILLISECONDS

import org.apache.spark.SparkContext
import org.apache.spark.api.plugin.{DriverPlugin, ExecutorPlugin, PluginContext}
import org.apache.spark.internal.Logging
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.internal.StaticSQLConf.SPARK_SESSION_EXTENSIONS
import org.apache.spark.sql.sparkgpu.{GpuSettings, SparkRelease}
import org.apache.spark.util.{ThreadUtils, Utils}

/** Installs the planner's rules, and starts the worker that they ask. */
final class GpuDriverPlugin extends DriverPlugin with Logging {
  private var host: Option[WorkerHost] = None

  override def init(spark: SparkContext, context: PluginContext): JavaMap[String, String] = {
    val settings = GpuSettings(spark.conf)
    (settings.warnings ++ SparkRelease.warning(spark.version)).foreach(logWarning(_))
    settings.validate()

    val extensions = spark.conf.get(SPARK_SESSION_EXTENSIONS).getOrElse(Nil)
    val ours = "org.apache.spark.sql.sparkgpu.GpuExtensions"
    spark.conf.set(SPARK_SESSION_EXTENSIONS, (extensions :+ ours).distinct)

    // In local mode the driver is the executor too.
    host = Some(new WorkerHost(context, withDevice = spark.isLocal, stillRunning))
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
      host = Some(new WorkerHost(context, withDevice = true, ask))
      host.foreach(_.awaitReady())
    }

  override def shutdown(): Unit = host.foreach(_.stop())
}

/** Makes a worker this JVM's own, and tidies up after its queries. */
private final class WorkerHost(
    context: PluginContext,
    withDevice: Boolean,
    stillRunning: Set[Long] => Set[Long]
) extends Logging {
  private val worker = new Worker(context.conf, withDevice, assignedGpu)
  Worker.current = Some(worker)
  // A thread each, since tidying may wait for the driver.
  private val timers =
    Seq(every(1000, "tidy")(tidy()), every(100, "cancel")(worker.cancelKilledTasks()))

  def awaitReady(): Unit = worker.awaitReady()

  def stop(): Unit = {
    timers.foreach(_.shutdown())
    Worker.current = None
    worker.stop()
  }

  private def assignedGpu: Option[String] = {
    val addresses = Option(context.resources.get("gpu")).toList.flatMap(_.addresses)
    if (withDevice && addresses.size > 1) {
      logWarning(
        s"spark-gpu uses only the first of GPUs ${addresses.mkString(", ")}. To use all, set " +
          "spark.executor.resource.gpu.amount=1 and run an executor for each.")
    }
    addresses.headOption
  }

  private def every(milliseconds: Long, name: String)(chore: => Unit): ExecutorService = {
    val timer = ThreadUtils.newDaemonSingleThreadScheduledExecutor(s"spark-gpu-$name")
    val guarded: Runnable = () => Utils.tryLogNonFatalError(chore)
    timer.scheduleWithFixedDelay(guarded, milliseconds, milliseconds, MILLISECONDS)
    timer
  }

  private def tidy(): Unit = {
    worker.closeIdleChannels()
    worker.broadcasts.sweep(stillRunning)
  }
}
