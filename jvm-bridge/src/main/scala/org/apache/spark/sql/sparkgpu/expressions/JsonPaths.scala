package org.apache.spark.sql.sparkgpu.expressions

import java.util.{Base64, BitSet}

import org.apache.spark.sql.catalyst.expressions.{GetJsonObject, Literal}
import org.json4s.{JField, JString}

/** What `get_json_object` needs to know of this JVM. */
object JsonPaths {

  /**
   * The path `$` can meet a document such as `true€`. Jackson refuses that if the character after
   * the word could continue a Java identifier.
   */
  def fields(call: GetJsonObject): List[JField] = call.path match {
    case Literal(path, _) if String.valueOf(path).trim != "$" => Nil
    case _ => List("identifierParts" -> JString(identifierParts))
  }

  /** A bit for each UTF-16 unit, up to the last that is set. */
  private lazy val identifierParts: String = {
    val bits = new BitSet
    (0 to 0xffff).filter(unit => Character.isJavaIdentifierPart(unit.toChar)).foreach(bits.set)
    Base64.getEncoder.encodeToString(bits.toByteArray)
  }
}
