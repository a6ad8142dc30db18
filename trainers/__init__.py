"""The built-in training recipes. `sag_core` finds them through entry points."""
