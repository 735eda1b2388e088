"""The kinds of task, each in its own folder, and the catalog of benchmarks."""
