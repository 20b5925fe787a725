from tests.masking.texts import CREDENTIALS, jumble
from tests.recovery.scene import only, staged


def test_messages_with_secrets_are_matched_and_a_lost_one_is_sent_whole(tmp_path):
    lost = f"Deploy with DB_PASS='hun ter#2' and {jumble(40)}, then report."
    with staged(tmp_path) as scene:
        for text, _ in CREDENTIALS:
            scene.lead.send(scene.reviewer, text)
            scene.reviewer.finish()
            scene.fleet.wait(seconds=10)
        scene.lose(lost)
        scene.fleet.wait(minutes=30)
        result = scene.sweep()
        (sent,) = scene.texts_to("reviewer")
    assert result.incidents == (only(result),)
    assert [item.text for item in only(result).items] == ["Deploy with DB_PASS='[masked]' and [masked], then report."]
    assert lost in sent
    stored = b"".join(path.read_bytes() for path in (tmp_path / "state").rglob("*") if path.is_file())
    assert b"hun ter#2" not in stored
