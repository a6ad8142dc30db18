"""Fresh PostgreSQL databases, on the server that SAG_TEST_POSTGRES names."""

import os
import uuid
from contextlib import contextmanager

import pytest
import sqlalchemy as sa


@contextmanager
def fresh_database():
    if not (server := os.environ.get("SAG_TEST_POSTGRES")):
        pytest.skip("SAG_TEST_POSTGRES does not name a PostgreSQL server")
    import psycopg

    name = f"sag_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield sa.make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
