import pytest

from sweeper.core.errors import UsageError
from sweeper.core.lookup import pick_incident

KNOWN = {"abc/aaa111": 1, "oak/aaa222": 2, "bbb333": 3}


@pytest.mark.parametrize(("given", "found"), [("aaa1", 1), ("aaa222", 2), (" BBB ", 3)])
def test_the_start_of_an_id_finds_its_incident(given, found):
    assert pick_incident(given, KNOWN, missing="none") == found


@pytest.mark.parametrize("given", ["", "bb", "abc", "333"])
def test_a_short_start_a_host_or_an_ending_finds_nothing(given):
    with pytest.raises(UsageError, match="none"):
        pick_incident(given, KNOWN, missing="none")


def test_a_start_that_two_ids_share_names_both():
    with pytest.raises(UsageError, match="give one of abc/aaa111, oak/aaa222"):
        pick_incident("aaa", KNOWN, missing="none")
