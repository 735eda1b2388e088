"""Task types, file readers, the benchmark catalog and downloads."""
