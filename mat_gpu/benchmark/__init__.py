"""The benchmark that ships with the package. `benchmarks/` shares its workloads and peers."""
