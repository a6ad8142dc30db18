"""Pure functions on arrays. docs/metrics.md defines every number."""
