"""The figures that pages, commands and reports all show. Each is computed in one place only."""
