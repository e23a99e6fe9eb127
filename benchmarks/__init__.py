"""Times and scores this package beside its peers. See docs/benchmarks.md."""
