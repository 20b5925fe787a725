"""Formats counts and sizes, as people read them."""


def count(number: int, noun: str) -> str:
    """Formats a count: `1 file`, `1,200 files`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(byte_count: int) -> str:
    """Formats a size: `512 B`, `48.2 kB`, `1.5 GB`."""
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if byte_count >= scale:
            return f"{byte_count / scale:.1f} {unit}"
    return f"{byte_count} B"


def rounded(number: int) -> str:
    """Formats a number in at most seven characters: `950`, `56,100`, `1.2 M`."""
    for unit, scale in (("G", 10**9), ("M", 10**6)):
        if number >= scale:
            return f"{number / scale:.1f} {unit}"
    return f"{number:,}"


def share(part: int, whole: int) -> str:
    """Formats a share, such as `97%`. Only all is `100%`, and only none is `0%`."""
    return "<1%" if 0 < part * 100 < whole else f"{part * 100 // whole}%"
