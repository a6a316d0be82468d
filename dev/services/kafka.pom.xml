<?xml version="1.0" encoding="UTF-8"?>
<!-- Builds nothing: it lists the jars that make up a Kafka broker. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>regate</groupId>
  <artifactId>kafka-broker</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>4.0.2</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
