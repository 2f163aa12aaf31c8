"""One file for each way to give vertices their coordinates; see `Recipe`."""
