package org.apache.spark.sql.sparkgpu.runtime

import java.util.ArrayDeque
import java.util.concurrent.FutureTask
import java.util.concurrent.TimeUnit.SECONDS

import scala.collection.concurrent.TrieMap
import scala.concurrent.ExecutionException
import scala.util.Try

import org.apache.spark.{SparkConf, SparkException, TaskContext}
import org.apache.spark.internal.Logging

/** This JVM's worker: starts it, replaces it when it has died, and lends out channels to it. */
private[runtime] final class Worker(
    conf: SparkConf,
    withDevice: Boolean,
    gpuAddress: Option[String])
    extends Logging {
  private val idle = new ArrayDeque[(Channel, Long)]
  private val borrowers = TrieMap.empty[Channel, TaskContext]
  private var launch = launchInBackground(isReplacement = false)
  private var stopped = false

  val broadcasts = new HeldBroadcasts(release)
  val suspects = new Suspects

  /** Waits for the first start, and throws if it failed. */
  def awaitReady(): Unit = synchronized(launched)

  def batchRows: Int = synchronized(launched.details.get("batch_rows").asInt)

  def device: String = synchronized(launched.details.get("device").asText)

  def hasGpu: Boolean = synchronized(launched.details.get("is_gpu").asBoolean)

  /** The worker's `usage`, `profile` or `sources`, as JSON, for tests and benchmarks. */
  def report(subject: String): String = withChannel(_.call(subject)).toString

  def borrowFor(task: TaskContext): Channel = {
    val channel = borrow()
    borrowers(channel) = task
    channel
  }

  def giveBack(channel: Channel): Unit = synchronized {
    borrowers -= channel
    channel.serve(null)
    if (channel.isUsable && !stopped) idle.addLast((channel, System.nanoTime)) else channel.close()
  }

  def withChannel[T](use: Channel => T): T = {
    val channel = borrow()
    try use(channel)
    finally giveBack(channel)
  }

  /** A task's thread waits on a socket, which no interrupt reaches, so another must tell. */
  def cancelKilledTasks(): Unit =
    borrowers.values.filter(_.isInterrupted()).map(_.taskAttemptId()).toSet[Long].foreach { task =>
      withChannel(_.call("cancel", task))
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

  /** The channel last given back, whose segments are likeliest to be large enough. */
  private def borrow(): Channel = synchronized {
    if (stopped) throw new SparkException("The spark-gpu worker has been stopped.")
    while (!idle.isEmpty && !idle.peekLast._1.isUsable) idle.removeLast()._1.close()
    // One at a time, since py4j listens with a backlog of five.
    if (idle.isEmpty) new Channel(livingProcess) else idle.removeLast()._1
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
      launch = launchInBackground(isReplacement = true)
    }
    launched
  }

  private def launched: WorkerProcess =
    try launch.get()
    catch { case failure: ExecutionException => throw failure.getCause }

  private def launchInBackground(isReplacement: Boolean): FutureTask[WorkerProcess] = {
    val task = new FutureTask[WorkerProcess](() => {
      val process = WorkerProcess.start(
        conf,
        withDevice,
        "gpu_address" -> gpuAddress.orNull,
        "is_replacement" -> isReplacement)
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
