"""Agreement, overlap and significance, as pure functions. See docs/reference/metrics.md."""
