import io

from rich.cells import cell_len
from rich.console import Console

from sweeper.reporting.screen import Screen


def lines(method, *arguments, **options):
    console = Console(file=io.StringIO(), width=40, force_terminal=False)
    screen = Screen(console)
    method(screen, *arguments, **options)
    screen.show()
    return console.file.getvalue().splitlines()


def test_prose_hangs_under_its_lead():
    assert lines(Screen.wrapped, "Lead: ", "word " * 9, hang=2) == ["Lead:" + " word" * 7, "        word word"]


def test_a_path_in_prose_is_not_split():
    path = "/long" * 20
    assert lines(Screen.wrapped, "", f"see {path} now") == ["see", path, "now"]


def test_endless_prose_is_cut_and_says_so():
    shown = lines(Screen.wrapped, "", "word " * 100_000)
    assert len(shown) < 20
    assert shown[-1].endswith("...")


def test_wide_characters_are_clipped_by_the_columns_they_fill():
    (line,) = lines(Screen.clipped, "- ", "漢" * 30)
    assert cell_len(line) <= 40
    assert line.endswith("漢...")


def test_text_that_just_fits_is_not_clipped():
    assert lines(Screen.clipped, "- ", "x" * 38) == ["- " + "x" * 38]
