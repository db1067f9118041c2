"""The small language that stages are written in, and how it compiles."""
