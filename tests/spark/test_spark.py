"""Real Spark, in local mode, reads two hosts' exports. `make test-spark` installs it, and runs this."""

import json
import subprocess
import sys
from pathlib import Path

from tests.command import SAMPLE, SAMPLE_NOW, sweeper

SPARK_PYTHON = Path(__file__).parents[2] / ".venv-spark" / "bin" / "python"
HOSTS = {
    "cedar": (SAMPLE, SAMPLE_NOW),
    "07:it's=50%*ü": (SAMPLE.with_name("no-receipt"), "2026-08-06T11:15:00Z"),
}


def test_spark_gets_the_same_counts_as_a_query(tmp_path):
    export, states = tmp_path / "export", []
    for number, (host, (sample, now)) in enumerate(HOSTS.items()):
        (config := tmp_path / f"{number}.toml").write_text(f'host = "{host}"\nstate = "state-{number}"\n')
        assert sweeper("sweep", sample / "PinkyBot", sample / "claude", "--now", now, "--config", config).status == 1
        assert sweeper("export", export, "--config", config).status == 0
        states += ["--state", tmp_path / f"state-{number}"]
    counts = [f"SELECT '{t.name}' AS what, host, count(*) AS n FROM {t.name} GROUP BY host" for t in export.iterdir()]
    counts += [
        "SELECT 'fate ' || fate, host, count(*) FROM messages GROUP BY 1, 2",
        "SELECT 'hour ' || CAST(hour(started_at) AS STRING), host, count(*) FROM turns GROUP BY 1, 2",
        "SELECT 'cites ' || evidence.source, host, count(*) FROM work GROUP BY 1, 2",
    ]
    sql = " UNION ALL ".join(counts) + " ORDER BY what, host"
    asked = json.loads(sweeper("query", sql, "--stored", "--json", *states).out)
    command = [SPARK_PYTHON, Path(__file__).with_name("count.py"), export]
    spark = subprocess.run(
        command, input=json.dumps([sql]), stdout=subprocess.PIPE, stderr=sys.__stderr__, text=True, check=True
    )
    (counted,) = json.loads(spark.stdout.splitlines()[-1])
    assert {row["host"] for row in counted} == set(HOSTS)
    assert counted == asked
