"""Several models, on several benchmarks, under several judges, from one file."""
