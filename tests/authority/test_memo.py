from sqlalchemy import event

from tenure.store.tables import users

MANY = 300


def test_many_lookups_cost_few_queries_and_give_the_same_rows(blank_site):
    names = [f"user{n}" for n in range(MANY)]
    blank_site.apply(f"users: {names}")

    def look(tx):
        queries = []
        event.listen(tx.connection, "before_cursor_execute", lambda *sent: queries.append(sent))
        found = [tx.row(users, name=name).name for name in names]
        absent = [tx.rows(users, email=f"{name}@example.org") for name in names]
        return found, [*absent, tx.rows(users, email=None)], len(queries)

    found, absent, queries = blank_site.authority.read(look)

    assert found == names
    assert not any(absent)
    assert queries < MANY / 3


def test_a_write_is_seen_after_the_table_was_read_whole(blank_site):
    def decide(tx):
        assert not any(tx.row(users, full_name=f"Name {n}") for n in range(MANY))
        tx.change(users, tx.row(users, name="admin"), {"full_name": "Name 1"})
        return tx.row(users, full_name="Name 1").name

    assert blank_site.authority.write(decide) == "admin"
