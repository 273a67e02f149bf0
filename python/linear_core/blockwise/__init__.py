"""Training on data that is seen a block at a time: from a file on disk, or in a cluster's partitions."""
