"""The files beside the database: models, caches and temporary folders."""
