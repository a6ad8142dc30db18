"""From bytes to rows and records, and back, whatever those mean."""
