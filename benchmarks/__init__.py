"""asv's view of the catalog in fastreg/bench/harness."""
