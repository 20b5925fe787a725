"""The fuzzer's own check, on seeded damage. `make fuzz` runs it under atheris."""

import random

from tests.sources.readers.fuzzing import check, seeds
from tests.sources.readers.harness import EFFORT


def test_damaged_files_are_read_the_same_however_they_are_cut(tmp_path):
    chance = random.Random(1)
    for seed in seeds()[::2] * EFFORT:
        data = bytearray(seed)
        for _ in range(chance.randrange(4)):
            start = chance.randrange(2, len(data))
            data[start : start + chance.choice([0, 1, 40])] = chance.choice([b"", b"\n", b'"', chance.randbytes(3)])
        check(tmp_path / "input", bytes(data), thorough=True)
