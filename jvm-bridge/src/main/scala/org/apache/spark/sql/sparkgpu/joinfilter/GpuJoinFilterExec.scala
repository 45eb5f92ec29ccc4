package org.apache.spark.sql.sparkgpu.joinfilter

import org.apache.spark.broadcast.Broadcast
import org.apache.spark.internal.config.MAX_RESULT_SIZE
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, AttributeSet, Expression}
import org.apache.spark.sql.catalyst.plans.physical.UnknownPartitioning
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec
import org.apache.spark.sql.sparkgpu.exchange.{CompressedBlock, GpuBroadcastExchangeExec}
import org.apache.spark.sql.sparkgpu.fragment._
import org.apache.spark.sql.sparkgpu.operators.GpuProjectExec
import org.apache.spark.sql.sparkgpu.planning.{Converter, Fallback}
import org.apache.spark.sql.sparkgpu.runtime.Feed
import org.json4s._

/**
 * A semi-join with a broadcast of the source's keys, unless they turn out to be too many. The
 * source is no child, since the plan shows it already, below its join.
 */
case class GpuJoinFilterExec(
    key: Expression,
    sourceKey: Expression,
    source: SparkPlan,
    child: SparkPlan,
    layout: Layout)
    extends UnaryExecNode
    with GpuExec
    with HasLayout {
  import GpuJoinFilterExec._

  @transient private lazy val keys: Option[Keys] = source match {
    case GpuBroadcastExchangeExec.ReadBy(exchange) =>
      Some(Keys(source.output, sourceKey, exchange.packed))
    case stage: ShuffleQueryStageExec if stage.getRuntimeStatistics.rowCount.exists(_ > mostKeys) =>
      None
    case _ => collectKeys()
  }

  override def output: Seq[Attribute] = child.output

  override def producedAttributes: AttributeSet = sourceKey.references

  override protected def stringArgs: Iterator[Any] = Iterator(key, sourceKey)

  override def operator(writer: FragmentWriter): JValue = {
    def semiJoin(build: => JValue, built: Expression) = writer.operator("Join", this)(
      "left" -> writer.child(child),
      "right" -> build,
      "kind" -> JString("semi"),
      "build" -> JString("right"),
      "left_keys" -> writer.expressions(Seq(key)),
      "right_keys" -> writer.expressions(Seq(built))
    )
    if (writer.planning) semiJoin(writer.child(source), sourceKey)
    else {
      keys.fold(writer.operator("Project", this)(passedOn(writer): _*)) { found =>
        semiJoin(writer.broadcast(found.output, found.blocks.id), found.key)
      }
    }
  }

  override protected def slotFeeds: RDD[Seq[Feed]] = keys.fold(Feeds.of(child)) { found =>
    val feed = CompressedBlock.feed(found.blocks)
    Feeds.of(child).mapPartitionsInternal(_.map(_ :+ feed))
  }

  private def passedOn(writer: FragmentWriter): Seq[JField] =
    Seq("child" -> writer.child(child), "expressions" -> writer.expressions(output))

  /** The driver must hold them all, whatever its settings. */
  private def mostKeys: Long = {
    val resultBytes = Some(sparkContext.conf.get(MAX_RESULT_SIZE)).filter(_ > 0)
    val room = (resultBytes.toSeq :+ Runtime.getRuntime.maxMemory / 4).min
    MostKeys.min(room / RoomPerKey)
  }

  private def collectKeys(): Option[Keys] = {
    val column = Alias(sourceKey, "key")()
    val project = GpuProjectExec(Seq(column), source, new Layout(UnknownPartitioning(0), Nil))
    val blocks = Fragments.blocks(project).coalesce(sparkContext.defaultParallelism)
    val share = mostKeys / blocks.getNumPartitions.max(1)
    val parts = blocks.mapPartitionsInternal(all => Iterator.single(upTo(share, all))).collect()
    if (parts.contains(None)) None
    else {
      val broadcast = sparkContext.broadcast(parts.flatMap(_.get))
      Some(Keys(project.output, column.toAttribute, broadcast))
    }
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

object GpuJoinFilterExec extends Converter {
  private val MostKeys = 8L << 20
  private val RoomPerKey = 32

  private final case class Keys(
      output: Seq[Attribute],
      key: Expression,
      blocks: Broadcast[Array[CompressedBlock]])

  /** None if the blocks hold more rows. */
  private def upTo(rows: Long, blocks: Iterator[Array[Byte]]): Option[Array[CompressedBlock]] = {
    var seen = 0L
    val taken = blocks.map(CompressedBlock(_)).takeWhile { block =>
      seen += block.rows
      seen <= rows
    }
    Some(taken.toArray).filter(_ => seen <= rows)
  }

  override def convert: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case JoinFilterExec(key, sourceKey, rows, source) =>
      if (source.exists(Fallback.isSparkOperator)) Left("its source stays on Spark")
      else Right(GpuJoinFilterExec(key, sourceKey, source, rows, Layout.of(rows)))
  }
}
