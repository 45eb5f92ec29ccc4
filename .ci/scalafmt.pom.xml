<!-- Only for fetching scalafmt. Spark's own compiler builds the bridge: see spark_gpu/jar.py. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>sparkgpu</groupId>
  <artifactId>scalafmt</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.scalameta</groupId>
      <artifactId>scalafmt-cli_2.13</artifactId>
      <version>3.7.17</version>
    </dependency>
  </dependencies>
</project>
