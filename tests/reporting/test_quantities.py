from sweeper.reporting.quantities import count, size


def test_only_one_is_singular():
    assert [count(number, "file") for number in (0, 1, 1200)] == ["0 files", "1 file", "1,200 files"]


def test_a_size_takes_the_largest_unit_that_fits():
    assert [size(number) for number in (999, 48_200, 10**6, 15 * 10**8)] == ["999 B", "48.2 kB", "1.0 MB", "1.5 GB"]
