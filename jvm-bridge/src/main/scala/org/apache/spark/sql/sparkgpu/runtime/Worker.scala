package org.apache.spark.sql.sparkgpu.runtime

import java.util.ArrayDeque
import java.util.concurrent.FutureTask
import java.util.concurrent.TimeUnit.SECONDS

import scala.concurrent.ExecutionException
import scala.util.Try

import org.apache.spark.{SparkConf, SparkException}
import org.apache.spark.internal.Logging

/** This JVM's worker: starts it, replaces it when it has died, and lends out channels to it. */
private[runtime] final class Worker(conf: SparkConf, withDevice: Boolean) extends Logging {
  private val idle = new ArrayDeque[(Channel, Long)]
  private var launch = launchInBackground()
  private var stopped = false

  val broadcasts = new HeldBroadcasts(release)

  /** Waits for the first start, and throws if it failed. */
  def awaitReady(): Unit = synchronized(launched)

  def batchRows: Int = synchronized(launched.details.get("batch_rows").asInt)

  /** The channel last given back, whose segments are likeliest to be large enough. */
  def borrow(): Channel = synchronized {
    if (stopped) throw new SparkException("The spark-gpu worker has been stopped.")
    while (!idle.isEmpty && !idle.peekLast._1.isUsable) idle.removeLast()._1.close()
    // One at a time, since py4j listens with a backlog of five.
    if (idle.isEmpty) new Channel(livingProcess) else idle.removeLast()._1
  }

  def giveBack(channel: Channel): Unit = synchronized {
    channel.serve(null)
    if (channel.isUsable && !stopped) idle.addLast((channel, System.nanoTime)) else channel.close()
  }

  def withChannel[T](use: Channel => T): T = {
    val channel = borrow()
    try use(channel)
    finally giveBack(channel)
  }

  /** Frees the thread and the segments of each channel that nothing has needed for a while. */
  def closeIdleChannels(): Unit = synchronized {
    val cutoff = System.nanoTime - SECONDS.toNanos(Worker.IdleSeconds)
    while (!idle.isEmpty && idle.peekFirst._2 - cutoff < 0) idle.removeFirst()._1.close()
  }

  def stop(): Unit = synchronized {
    stopped = true
    while (!idle.isEmpty) idle.removeFirst()._1.close()
    Try(launched).foreach(_.stop())
  }

  private def release(keys: Seq[Long]): Unit = {
    val reply = withChannel(_.call("release", Json.write(keys)))
    logInfo(s"Freed ${reply.get("freed")} broadcasts on the device, ${reply.get("held")} remain")
  }

  private def livingProcess: WorkerProcess = {
    val last = Try(launched)
    if (!last.toOption.exists(_.isAlive)) {
      last.foreach(dead => logWarning(s"Replacing the spark-gpu worker, which ${dead.fate}"))
      last.foreach(_.stop())
      launch = launchInBackground()
    }
    launched
  }

  private def launched: WorkerProcess =
    try launch.get()
    catch { case failure: ExecutionException => throw failure.getCause }

  private def launchInBackground(): FutureTask[WorkerProcess] = {
    val task = new FutureTask[WorkerProcess](() => {
      val process = WorkerProcess.start(conf, withDevice)
      if (withDevice) logInfo(s"spark-gpu runs on ${process.details.get("device").asText}")
      process
    })
    val thread = new Thread(task, "spark-gpu-worker-start")
    thread.setDaemon(true)
    thread.start()
    task
  }
}

private[runtime] object Worker {
  private val IdleSeconds = 30L

  @volatile var current: Option[Worker] = None

  def get: Worker = current.getOrElse {
    throw new SparkException("spark-gpu is not running. Set spark.plugins=sparkgpu.GpuPlugin.")
  }
}
