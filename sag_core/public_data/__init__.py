"""Public data sets, which are downloaded when the user asks for one."""
