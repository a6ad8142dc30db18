"""From a data set and settings to a stored run. The recipes themselves are plug-ins."""
