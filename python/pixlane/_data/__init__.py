"""The data sets that a loader reads, besides the plain files that the native module lists."""
