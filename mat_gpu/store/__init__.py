"""Image sources, the shard format and the batch job."""
