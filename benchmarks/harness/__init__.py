"""What the benchmarks share: data sets, workloads, peers, timing and reports."""
