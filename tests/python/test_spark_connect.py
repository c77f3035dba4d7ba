"""`denest.spark` as a client of a Spark Connect server, which has no `sparkContext`; and a frame's other columns."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyspark
import pytest
from pyspark.sql import SparkSession
from spark_helpers import assert_same, counts, orders, write

import denest
import denest.spark


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        # Times must not depend on it.
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.execution.arrow.maxRecordsPerBatch": 2,
    }
    home = Path(pyspark.__file__).parent
    command = [home / "bin/spark-submit", "--master", "local[2]"]
    command += [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    variables = {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    folder = tmp_path_factory.mktemp("connect")
    with open(folder / "log", "w") as log:
        server = subprocess.Popen(
            command, cwd=folder, env=os.environ | variables, stdout=log, stderr=log, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 600
        while not is_listening(port):
            assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.5)
        session = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").getOrCreate()
        yield session
        session.stop()
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_files_load_and_upsert_as_on_one_machine(spark):
    assert type(spark).__module__ == "pyspark.sql.connect.session"
    write("in [1]/orders-1 %41.jsonl", orders(range(20)))
    Path("in [1]/README.md").write_text("no JSON")
    folder = f"{Path.cwd()}/in*"
    assert_same(denest.spark.load(spark, "many", folder, key="id"), denest.load("one", "in [1]", to="delta", key="id"))

    Path("in [1]/orders-2.json").write_text(json.dumps(orders(range(18, 22), price=3), indent=2))
    report = denest.spark.load(spark, "many", f"{folder}/*.json")
    assert counts(report) == (2, 2, 0, 0)
    assert_same(report, denest.load("one", "in [1]/orders-2.json"))


def test_files_that_the_server_would_miss_are_refused(spark):
    write("in/orders.jsonl", orders([1]))
    with pytest.raises(denest.UsageError, match="relative"):
        denest.spark.load(spark, "many", "in")
    with pytest.raises(FileNotFoundError):
        denest.spark.load(spark, "many", Path("nothing").resolve())
    write("in/_orders.jsonl", orders([2]))
    with pytest.raises(denest.InputError, match="_orders.jsonl"):
        denest.spark.load(spark, "many", Path("in").resolve())


def test_other_columns_are_fields_with_their_types(spark):
    noon = datetime(2026, 3, 1, 12, tzinfo=timezone.utc)
    texts = ['{"id": 0, "a": [1]}', '{"a": [2]}', None, "[3]", "{}"]
    rows = [(n, text, noon, date(2026, 3, 1), Decimal("0.10"), (["x"],), "007") for n, text in enumerate(texts)]
    columns = "id long, body string, at timestamp, day date, net decimal(9, 2), meta struct<tags: array<string>>"
    frame = spark.createDataFrame(rows, f"{columns}, `the.zip` string").selectExpr("*", "parse_json('{\"b\":1}') v")
    assert denest.spark.load(spark, "many", frame, column="body", table="t", key="id").added == 5

    root = pl.read_delta("many/t").select("at", "day", "net", "the.zip")
    assert root.unique().rows() == [(noon, date(2026, 3, 1), Decimal("0.10"), "007")]
    assert root.schema["net"] == pl.Decimal(9, 2)
    documents = list(denest.export("many"))
    assert [document["id"] for document in documents] == [0, 1, 2, 3, 4]
    assert [document.get("a") or document.get("value") for document in documents] == [[1], [2], None, [3], None]
    assert all(document["meta"] == {"tags": ["x"]} and document["v"] == {"b": 1} for document in documents)
    assert counts(denest.spark.load(spark, "many", frame, column="body", table="t")) == (0, 0, 5, 0)
    assert denest.verify("many")


def test_a_local_frame_of_several_partitions_is_partitioned_and_upserted(spark):
    for night in range(2):
        texts = [(json.dumps({"id": n, "shop": f"s/{(n + night) % 2}", "tags": [n]}),) for n in range(6)]
        frame = spark.createDataFrame(texts, "body string")
        report = denest.spark.load(spark, "many", frame, table="t", key="id", partition_by="shop")
    assert counts(report) == (0, 6, 0, 0)
    assert pl.read_delta("many/tags").sort("value")["shop"].to_list() == ["s/1", "s/0"] * 3
    assert denest.verify("many")


def test_each_record_of_a_row_gets_its_columns_and_a_bad_row_has_its_place(spark):
    pages = [(1, '{"data": [{"a": 1}, {"a": 2}]}'), (2, '{"data": oops}'), (3, '{"data": [{"a": 3}]}')]
    frame = spark.createDataFrame(pages, "page int, body string").coalesce(1)
    with pytest.raises(denest.InputError) as failed:
        denest.spark.load(spark, "many", frame, column="body", records="data")
    assert failed.value.place.line == 2
    assert denest.spark.load(spark, "many", frame, column="body", records="data", skip_bad=True).skipped == 1
    assert list(denest.export("many")) == [{"page": 1, "a": 1}, {"page": 1, "a": 2}, {"page": 3, "a": 3}]


def test_a_column_that_differs_from_the_field_of_its_name_is_an_error(spark):
    frame = spark.createDataFrame([(1, '{"id": 2}')], "id int, body string")
    with pytest.raises(denest.InputError, match="column id differs"):
        denest.spark.load(spark, "many", frame, column="body")
    assert not Path("many").exists()


def test_a_table_that_was_loaded_without_other_columns_says_that_it_goes_on_so(spark, caplog):
    denest.load("many", [{"id": 1}], to="delta", table="t", key="id")
    frame = spark.createDataFrame([("web", '{"id": 1}')], "shop string, body string")
    assert counts(denest.spark.load(spark, "many", frame, column="body", table="t")) == (0, 0, 1, 0)
    assert "left out the frame's other columns (shop)" in caplog.text

    assert denest.spark.load(spark, "many", frame, column="body", table="t", other_columns=True).updated == 1
    report = denest.spark.load(spark, "many", frame, column="body", table="t")
    assert (report.unchanged, report.notes) == (1, [])
    assert list(denest.export("many")) == [{"shop": "web", "id": 1}]
