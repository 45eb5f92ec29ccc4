"""The process that serves one JVM. docs/protocol.md describes the conversation."""
