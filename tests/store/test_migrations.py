from contextlib import closing
from pathlib import Path

from alembic.script import ScriptDirectory
from sqlalchemy import inspect

from tenure.store import schema
from tenure.store.database import Database

ASPECTS = ("columns", "pk_constraint", "foreign_keys", "unique_constraints", "indexes")


def layout_after(build, location):
    with closing(Database(location, create=True)) as database, database.writing() as connection:
        build(connection)
        found = inspect(connection)
        return {
            (table, aspect): comparable(getattr(found, f"get_{aspect}")(table))
            for table in found.get_table_names()
            for aspect in ASPECTS
        } | {"revision": connection.exec_driver_sql("SELECT * FROM alembic_version").all()}


def comparable(value):
    if isinstance(value, dict):
        return {key: comparable(part) for key, part in value.items()}
    if isinstance(value, list) and all(isinstance(part, dict) for part in value):
        return sorted(map(comparable, value), key=str)
    return str(value)


def test_the_migrations_build_exactly_what_init_does(new_empty_location):
    migrated = layout_after(schema.upgrade, new_empty_location())
    created = layout_after(lambda connection: schema.create(connection, ""), new_empty_location())
    assert migrated == created


def test_every_migration_is_a_known_revision():
    scripts = ScriptDirectory(Path(schema.__file__).with_name("migrations"))
    assert tuple(script.revision for script in scripts.walk_revisions())[::-1] == schema.REVISIONS
