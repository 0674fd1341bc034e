"""The reference results of docs/benchmark.md. Each module lists its `jobs`; `results/` keeps what they found."""
