import json

import pytest

from sweeper.sources.readers.originals import find_unmasked

TEXT = "Log in with DB_PASS=hunter22"


@pytest.mark.parametrize(
    ("around", "found"),
    [("{}", TEXT), ("[from lead]\n{}\n\n[from ops]\nHello.", TEXT), ("API_KEY=another1\n{}", None), ("{}3\n{}", None)],
)
def test_a_text_is_found_under_a_header_unless_its_bounds_are_unsure(tmp_path, around, found):
    (tmp_path / "rows").write_text(json.dumps({"content": around.replace("{}", TEXT)}))
    assert find_unmasked(tmp_path / "rows", 1, "Log in with DB_PASS=[masked]") == found
