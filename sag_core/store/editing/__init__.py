"""Changes to a data set that are made in the app, and not by importing a file."""
