"""Task types, subsets, slices and downloads."""
