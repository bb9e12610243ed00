import gzip

import pytest

from tenure.core.refusal import Refusal
from tenure.formats.files import open_text, read_bytes, read_text


def test_a_file_saved_on_windows_reads_like_any_other(tmp_path):
    path = tmp_path / "notes"
    path.write_bytes("\ufeffZoë\r\nBen\r\n".encode())
    assert read_text(path) == "Zoë\nBen\n"


def test_gzip_is_known_by_content_whatever_the_name(tmp_path):
    path = tmp_path / "graph.json"
    path.write_bytes(gzip.compress(b"{}"))
    assert read_bytes(path) == b"{}"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_limit_applies_to_what_the_file_holds(tmp_path, pack):
    path = tmp_path / "large"
    path.write_bytes(pack(b"x" * 1024))
    assert len(read_text(path, limit=1024)) == 1024
    path.write_bytes(pack(b"x" * 1025))
    with pytest.raises(Refusal, match="large holds more than the limit of 1KiB"):
        read_text(path, limit=1024)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Zoë".encode("cp1252"), "is not UTF-8"),
        ("Zoë".encode("utf-16"), "is not UTF-8"),
        (gzip.compress(b"some text" * 100)[:-12], "damaged or incomplete"),
        (b"\x1f\x8bnot gzip at all", "damaged or incomplete"),
    ],
    ids=["cp1252", "utf-16", "cut-short", "false-magic"],
)
def test_a_file_that_cannot_be_decoded_is_refused_by_name(tmp_path, content, cause):
    path = tmp_path / "odd"
    path.write_bytes(content)
    with pytest.raises(Refusal, match=f"odd .*{cause}"):
        read_text(path)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_is_refused_even_where_a_stray_byte_is_not(tmp_path, encoding):
    (path := tmp_path / "slurm.conf").write_text("\ufeffNodeName=n1\n", encoding)
    with pytest.raises(Refusal, match="conf is not UTF-8"):
        read_text(path, errors="replace")


def test_a_missing_file_and_a_folder_are_refused_by_name(tmp_path):
    with pytest.raises(Refusal, match="absent: No such file"):
        read_text(tmp_path / "absent")
    with pytest.raises(Refusal, match="Is a directory"):
        read_bytes(tmp_path)


def test_progress_ends_at_the_size_on_disk(tmp_path):
    path = tmp_path / "jobs.gz"
    path.write_bytes(gzip.compress(b"line\n" * 10_000))
    seen = []
    with open_text(path, progress=seen.append) as lines:
        assert sum(1 for _ in lines) == 10_000
    assert seen[-1] == path.stat().st_size


def test_the_callers_own_errors_are_not_blamed_on_the_file(tmp_path):
    path = tmp_path / "fine"
    path.write_text("x")
    with pytest.raises(BrokenPipeError), open_text(path):
        raise BrokenPipeError
