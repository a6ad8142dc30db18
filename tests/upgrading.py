"""Running the migration's rewrites over rows that a test has stored as a release did."""

from alembic.script import ScriptDirectory

from sag_core.store.database.engine import migration_config


def upgrade_rows(workspace):
    with workspace.writing() as connection:
        scripts = ScriptDirectory.from_config(migration_config(connection))
        scripts.get_revision("0006").module.upgrade_rows(connection)
