from tenure.cli.tables import fields, table


def test_numbers_line_up_on_their_points():
    rows = [{"name": "a", "su": "1,200"}, {"name": "b", "su": "0.25"}]
    assert list(table(rows, 80, numeric={"su"})) == [
        "NAME        SU",
        "a     1,200",
        "b         0.25",
    ]


def test_a_long_last_value_goes_below_its_own_row_and_leaves_the_others_alone():
    rows = [{"id": "1", "nodes": "n1"}, {"id": "2", "nodes": "n[01,03,05,07,09,11]"}]
    assert list(table(rows, 16)) == [
        "ID  NODES",
        "1   n1",
        "2",
        "    nodes: n[01,03,05,07,09,11]",
    ]


def test_nothing_is_cut_short_in_a_narrow_terminal():
    rows = [{"id": "0123456789abcdef", "user": "ana", "price": "1,234,567.891"}]
    assert list(table(rows, 10, numeric={"price"})) == [
        "ID",
        "0123456789abcdef",
        "    user: ana",
        "    price: 1,234,567.891",
    ]


def test_wide_characters_keep_the_columns_straight():
    rows = [{"title": "気候変動", "pi": "ana"}, {"title": "climate", "pi": "ben"}]
    assert list(table(rows, 80)) == ["TITLE     PI", "気候変動  ana", "climate   ben"]


def test_a_long_field_wraps_under_its_value():
    assert list(fields({"id": "7", "title": "one two three"}, 15)) == [
        "id     7",
        "title  one two",
        "       three",
    ]
