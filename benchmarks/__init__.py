"""asv's view of the catalog in fastreg/catalog."""
