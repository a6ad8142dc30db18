"""Slow work in another process: a queue of ids, a worker that takes them, a process for each."""
