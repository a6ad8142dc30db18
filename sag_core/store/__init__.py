"""Data sets, runs and jobs, kept in one database and one folder of models.

Every call takes a `Workspace`, or a handle that came from one, and sees nothing outside it.
"""
