import zipfile

import openpyxl
import pytest

from tenure.core.refusal import Refusal
from tenure.formats import workbooks
from tenure.formats.class_list import Person, read_class_list


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "class.csv").write_bytes(text.encode(encoding))
        return read_class_list(tmp_path / "class.csv")

    return read


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_a_list_reads_alike_however_it_was_saved(read, separator, encoding):
    text = 'Physics\r\n\r\nName~E-mail~USER NAME\r\n"Zoë, Ana"~ana@example.org~ ana \r\n~~\r\n~~ben'
    assert read(text.replace("~", separator), encoding).people == [
        Person(4, "ana", "ana@example.org", "Zoë, Ana"),
        Person(6, "ben", None, None),
    ]


@pytest.mark.parametrize(
    "name",
    ["é", "Åsa Ødegård", "李", "肺犊舰巨肺犊", "Иван", "Łukasz", "Nguyễn", "O\u2019Néill"],
)
def test_utf8_is_never_taken_for_another_encoding(read, name):
    assert read(f"login,name\nana,{name}\n").people[0].name == name


def test_unseen_marks_are_taken_out_of_a_name(read):
    assert read("login,name\nana,\u200eAna\tCho\xad\n").people[0].name == "Ana Cho"


def test_first_and_last_names_are_joined_and_a_login_is_not_guessed(read):
    found = read("Surname,First name,Email address\nCho,Ana,ana@example.org\n")
    assert found.people == [Person(2, None, "ana@example.org", "Ana Cho")]


def test_bare_addresses_need_no_header_but_bare_logins_do(read):
    assert [person.row for person in read("ana@example.org\nben@example.org").people] == [1, 2]
    with pytest.raises(Refusal, match="No header names a column"):
        read("ana\nben\n")


def test_a_row_that_names_nobody_is_listed_as_skipped(read):
    found = read("Student,SIS Login ID\n  Points Possible,\nAna,ana\nTotal,1\n```")
    assert (len(found.people), found.skipped) == (1, [2, 4, 5])


def test_someone_listed_twice_is_one_person(read):
    assert len(read("login,email\nana,a@example.org\nana,A@example.org\n").people) == 1


def test_every_wrong_row_is_named_at_once(read):
    with pytest.raises(Refusal) as caught:
        read("login,email\nana,a@example.org\n=1+1,\nben,ben\ncho,a@example.org\nx,,y\n")
    for problem in (
        "row 3: '=1+1' is not a login",
        "row 4: 'ben' is not an email",
        "row 5: The email 'a@example.org' is also in row 2",
        "row 6: It has more cells",
    ):
        assert problem in caught.value.message


def test_an_open_quote_does_not_swallow_the_people_after_it(read):
    with pytest.raises(Refusal, match="Is a quote left open"):
        read('login,name\nana,"Ana\nben,Ben\n')


def test_terminal_codes_in_a_name_are_refused(read):
    with pytest.raises(Refusal, match=r"row 2: .* holds a control character"):
        read("login,name\nana,\x1b[2JAna\n")


def test_a_header_alone_is_refused(read):
    with pytest.raises(Refusal, match="Nobody is listed"):
        read("login\n")


def test_a_workbook_is_read_from_the_sheet_that_lists_people(tmp_path):
    people = [["Autumn"], [], [None, "Login", "Name"], [None, "ana", "Ana"], [None, 1024.0]]
    path = workbook(tmp_path / "class.xlsx", notes=[["Room 4"]], people=people)
    assert read_class_list(path).people == [
        Person(4, "ana", None, "Ana"),
        Person(5, "1024", None, None),
    ]


def test_two_sheets_of_people_are_not_chosen_between(tmp_path):
    path = workbook(tmp_path / "class.xlsx", old=[["login"], ["ana"]], new=[["login"], ["ben"]])
    with pytest.raises(Refusal, match="'old' and 'new' both list people"):
        read_class_list(path)


def test_a_damaged_or_swollen_workbook_is_refused(tmp_path):
    path = workbook(tmp_path / "class.xlsx", people=[["login"], ["ana"]])
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(Refusal, match=r"not a readable \.xlsx"):
        read_class_list(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("sheet", bytes(workbooks.MAX_BYTES + 1))
    with pytest.raises(Refusal, match="Unpacked, it is over the limit"):
        read_class_list(path)
