"""Every table and chart, declared once for its page, its command, the library and the report."""
