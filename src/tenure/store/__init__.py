"""Tables, migrations and connections, alike on SQLite and PostgreSQL."""
