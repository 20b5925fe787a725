"""Counts an export's rows in Spark. It runs in the environment that has pyspark, and no sweeper."""

import json
import os
import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession


def count(export, questions):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.local.dir": scratch,
            "spark.sql.warehouse.dir": scratch,
            "spark.sql.shuffle.partitions": "1",
        }
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
            for table in Path(export).iterdir():
                rows = spark.read.parquet(str(table))
                rows.write.format("noop").mode("overwrite").save()  # a count alone would decode no column
                rows.createOrReplaceTempView(table.name)
            return [[row.asDict() for row in spark.sql(sql).collect()] for sql in questions]


if __name__ == "__main__":
    print(json.dumps(count(sys.argv[1], json.load(sys.stdin))))
