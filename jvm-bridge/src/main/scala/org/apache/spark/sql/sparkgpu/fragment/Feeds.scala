package org.apache.spark.sql.sparkgpu.fragment

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.sparkgpu.exchange.GpuShuffleExchangeExec
import org.apache.spark.sql.sparkgpu.runtime.Feed

/** RDDs with one element in each partition: what that task gives to a fragment's slots. */
object Feeds {

  /** For a leaf. Each partition of `json` holds one string. */
  def parameters(json: RDD[String]): RDD[Seq[Feed]] =
    json.mapPartitionsInternal(_.map(text => Seq[Feed](Feed.Parameters(text))))

  def blocks(blocks: RDD[Array[Byte]]): RDD[Seq[Feed]] =
    blocks.mapPartitionsInternal(all => one(Feed.Blocks(() => all)))

  /** Matches the slots that `FragmentWriter.child` gives to the same plan. */
  def of(plan: SparkPlan): RDD[Seq[Feed]] = {
    val schema = plan.schema
    plan match {
      case gpu: GpuExec => gpu.feeds
      case _ if GpuShuffleExchangeExec.isReadBy(plan) => blocks(Fragments.blocks(plan))
      case _ if plan.supportsColumnar =>
        plan.executeColumnar().mapPartitionsInternal(all => one(Feed.Columns(schema, () => all)))
      case _ => plan.execute().mapPartitionsInternal(all => one(Feed.Rows(schema, () => all)))
    }
  }

  def one(feed: Feed): Iterator[Seq[Feed]] = Iterator.single(Seq(feed))
}
