import pytest

from lab.errors import InputError
from lab.extremis.importer import import_store


def test_what_extremis_did_not_write_is_refused_and_nothing_is_made(make, home, tmp_path):
    make().remember("one of our own stores")
    (tmp_path / "notes.db").write_text("not a database, though long enough to be taken for one" * 9)
    for source, message in [
        (tmp_path / "missing", "does not exist"),
        (tmp_path / "notes.db", "not a database that Extremis wrote"),
        (home, "not a database that Extremis wrote"),
    ]:
        with pytest.raises(InputError, match=message):
            import_store(source, tmp_path / "new")
    assert not (tmp_path / "new").exists()
