package org.apache.spark.sql.sparkgpu.io

import java.lang.reflect.{InvocationTargetException, Method}

import org.apache.spark.util.Utils

/** Reaches Delta Lake and Iceberg, which are not on the class path when the bridge is compiled. */
private[io] object Reflection {
  def classNamed(name: String): Class[AnyRef] = Utils.classForName[AnyRef](name)

  /** The Scala object of that name. */
  def module(name: String): AnyRef = classNamed(name + "$").getField("MODULE$").get(null)

  /** Calls the public method with that name and that number of arguments. */
  def call(owner: AnyRef, name: String, arguments: AnyRef*): AnyRef = {
    val method = owner.getClass.getMethods
      .find(each => each.getName == name && each.getParameterCount == arguments.size)
      .getOrElse(throw new NoSuchMethodException(s"${owner.getClass.getName}.$name"))
    invoke(method, owner, arguments)
  }

  /** The method's class need not be public. What the method throws comes out unwrapped. */
  def invoke(method: Method, owner: AnyRef, arguments: Seq[AnyRef]): AnyRef = {
    method.trySetAccessible()
    try method.invoke(owner, arguments: _*)
    catch { case failure: InvocationTargetException => throw failure.getCause }
  }
}
