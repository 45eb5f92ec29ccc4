package org.apache.spark.sql.sparkgpu.udf

import java.io.File
import java.nio.ByteBuffer
import java.util.{Base64, Collections, LinkedHashMap, Map => JavaMap}

import org.apache.spark.SparkFiles
import org.apache.spark.api.python.{PythonFunction, PythonUtils}
import org.apache.spark.sql.sparkgpu.protocol.Json
import org.apache.spark.sql.sparkgpu.worker.Worker

/** A pickled function's bytecode and constants, as spark_gpu/udf/describe.py gives them. */
private[udf] object Descriptions {
  private val MostKept = 256
  private type Key = (ByteBuffer, String, Map[String, String])

  /** Each takes a process to make, and planning asks many times. */
  private val kept = Collections.synchronizedMap(new LinkedHashMap[Key, String](16, 0.75f, true) {
    override def removeEldestEntry(eldest: JavaMap.Entry[Key, String]): Boolean = size > MostKept
  })

  def of(function: PythonFunction): String = {
    val pickled = function.command.toArray
    val environment = environmentOf(function)
    kept.computeIfAbsent(
      (ByteBuffer.wrap(pickled), function.pythonExec, environment),
      _ =>
        Worker.get.withChannel { channel =>
          val text = Base64.getEncoder.encodeToString(pickled)
          val python = function.pythonExec
          channel
            .call("describe_udf", text, python, function.pythonVer, Json.write(environment))
            .get("description")
            .asText
        }
    )
  }

  /** As PySpark's workers have it, for the order of sets and for where modules are found. */
  private def environmentOf(function: PythonFunction): Map[String, String] = {
    val root = SparkFiles.getRootDirectory()
    val included =
      function.pythonIncludes.toArray.map(name => new File(root, name.toString).getPath)
    val own = function.envVars.getOrDefault("PYTHONPATH", "")
    val paths = included.toSeq.reverse ++ Seq(
      root,
      PythonUtils.sparkPythonPath,
      own,
      sys.env.getOrElse("PYTHONPATH", ""))
    Map(
      "PYTHONPATH" -> PythonUtils.mergePythonPaths(paths: _*),
      "PYTHONHASHSEED" -> function.envVars.getOrDefault("PYTHONHASHSEED", "0"))
  }
}
