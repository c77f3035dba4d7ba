"""`denest.spark` on two executor processes, against loads on one machine."""

import json
import os
import re
import signal
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from deltalake import DeltaTable
from pyspark.sql import SparkSession
from spark_helpers import assert_same, counts, orders, rows, write

import denest
import denest.spark


@pytest.fixture(scope="module")
def spark():
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable, "DENEST_MASK_KEY": "shared"}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.executorEnv.DENEST_MASK_KEY": "shared",
        # Small files are then divided among tasks, and a task's rows among batches.
        "spark.sql.files.maxPartitionBytes": "400k",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "700",
    }
    session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(params=["mounted", "through Spark"])
def either_reading(request, monkeypatch):
    """Files in a store are read through Spark, as these then are."""
    if request.param == "through Spark":
        monkeypatch.setattr(denest._spark_input, "_MOUNTED_AND_PLAIN", re.compile("^$"))


def test_parquet_files_give_the_tables_of_one_machine(spark):
    columns = "id", "cast(id / 4 AS decimal(9, 2)) AS cost", "timestamp_seconds(id) AS at", "'{\"a\":1}' AS extra"
    sales = spark.range(0, 50, 1, 3).selectExpr(*columns, "id % 2 AS shop")
    sales.write.partitionBy("shop").parquet(str(Path("sales").resolve()))
    report = denest.spark.load(spark, "many", str(Path("sales").resolve()), key="id")
    assert_same(report, denest.load("one", "sales", to="delta", key="id"))
    tables = rows("many", report)
    assert (set(tables), tables["sales"][0]["cost"]) == ({"sales", "extra"}, pl.Decimal(9, 2))
    assert counts(denest.spark.load(spark, "many", str(Path("sales").resolve()))) == (0, 0, 50, 0)


@pytest.mark.parametrize("to", ["delta", "parquet"])
def test_tables_ids_and_rows_equal_those_of_one_machine(spark, either_reading, to):
    twins = [{"twin": True}] * 3
    odd = [{"id": "x", "note": 7, "by_day": {f"2026-01-{day:02}": day for day in range(1, 9)}}, [1, [2]]]
    write("in/orders-1.jsonl", twins + orders(range(3000)) + twins)
    write("in/orders-2.jsonl", orders(range(2990, 3100)) + odd)
    report = denest.spark.load(spark, "many", str(Path("in").resolve() / "*.jsonl"), to=to)
    single = denest.load("one", "in", to=to)
    assert counts(report) == counts(single) == (3108, 0, 10, 0)
    assert len(list(Path("many/items").glob("*.parquet"))) == 2
    assert_same(report, single)
    items = spark.read.parquet(str(Path("many/items").resolve()))
    assert items.select("__root_id__").distinct().count() == 3100


def test_executors_mask_with_the_key_of_the_driver_or_fail(spark, monkeypatch):
    path = write("orders.jsonl", orders(range(3000)))
    rules = {"key": "id", "mask": ["id", "tags"], "only": ["id", "tags", "items.n"], "require": "items.n"}
    report = denest.spark.load(spark, "many", path, **rules)
    assert_same(report, denest.load("one", path, to="delta", **rules))
    monkeypatch.setenv("DENEST_MASK_KEY", "the driver's own")
    with pytest.raises(Exception, match="on an executor, DENEST_MASK_KEY is not the key"):
        denest.spark.load(spark, "other", path, **rules)


def test_a_spark_before_4_1_shuffles_by_hash(spark, monkeypatch):
    monkeypatch.delattr(denest.spark.DataFrame, "repartitionById")
    path = write("orders.jsonl", orders(range(3000)) + orders(range(10), price=3))
    report = denest.spark.load(spark, "many", path, key="id")
    assert len(list(Path("many/items").glob("*.parquet"))) == 2
    assert_same(report, denest.load("one", path, to="delta", key="id"))


def test_upserts_follow_loads_of_either_kind(spark):
    gave_way = {"id": 5, "only_here": [1]}
    nights = [
        [gave_way, *orders(range(3000))],
        orders(range(10), price=0.5, tags=[]) + orders(range(3000, 3005)),
        orders(range(5, 15), tags=["c"]),
        orders(range(3000)),
    ]
    for night, documents in enumerate(nights):
        path = write("orders.jsonl", documents)
        single = denest.load("one", path, to="delta", key="id")
        report = denest.load("many", path) if night == 2 else denest.spark.load(spark, "many", path, key="id")
        assert counts(report) == counts(single)
        assert_same(report, single)

    before = sorted(Path("many").rglob("*"))
    assert counts(denest.spark.load(spark, "many", path)) == (0, 0, 3000, 0)
    assert sorted(Path("many").rglob("*")) == before
    assert counts(denest.load("many", write("orders.jsonl", nights[2]))) == (0, 10, 0, 0)


def test_without_a_key_the_same_adds_nothing_and_an_edit_asks(spark):
    documents = orders(range(20)) + [{"twin": True}] * 2
    path = write("orders.jsonl", documents)
    denest.spark.load(spark, "many", path)
    assert counts(denest.spark.load(spark, "many", path)) == (0, 0, 22, 0)

    write("orders.jsonl", orders(range(20), price=3))
    with pytest.raises(denest.Question, match="only a key") as asked:
        denest.spark.load(spark, "many", path)
    assert list(denest.export("many")) == documents
    assert counts(denest.spark.load(spark, "many", path, **asked.value.choices[1].options)) == (20, 0, 0, 22)
    assert list(denest.export("many")) == orders(range(20), price=3)
    assert pl.read_delta("many/items").height == 20


def test_one_machine_tells_the_edits_in_a_file_that_the_cluster_loaded(spark):
    path = write("orders.jsonl", orders(range(20)) + [{"twin": True}] * 2)
    denest.spark.load(spark, "many", path)
    denest.load("one", path, to="delta")
    write("orders.jsonl", orders(range(20), price=3))
    report, single = denest.load("many", path), denest.load("one", path)
    assert counts(report) == counts(single) == (0, 20, 0, 0)
    assert_same(report, single)


def test_one_machine_knows_what_the_cluster_loaded(spark):
    path = write("log.jsonl", [{"at": n // 2} for n in range(40)])
    denest.spark.load(spark, "many", path)
    assert counts(denest.load("many", path)) == (0, 0, 40, 0)
    write("log.jsonl", [{"at": n // 2} for n in range(2, 44)])
    with pytest.raises(denest.Question, match="only a key"):
        denest.spark.load(spark, "many", path)


def test_the_newer_file_wins_and_names_that_do_not_tell_are_asked_about(spark):
    Path("in").mkdir()
    for number in (9, 10):
        write(f"in/dump-{number}.jsonl", [{"id": 1, "from": number}])
    folder = Path("in").resolve()
    report = denest.spark.load(spark, "many", folder, table="t", key="id")
    assert list(denest.export("many")) == [{"id": 1, "from": 10}]
    assert_same(report, denest.load("one", folder, to="delta", table="t", key="id"))

    write("in/fixes.jsonl", [{"id": 1, "from": 0}])
    with pytest.raises(denest.Question, match="which file is the newer") as asked:
        denest.spark.load(spark, "many", folder, table="t")
    denest.spark.load(spark, "many", folder, **asked.value.choices[0].options)
    assert counts(denest.spark.load(spark, "many", folder, table="t")) == (0, 0, 1, 0)
    assert list(denest.export("many")) == [{"id": 1, "from": 0}]


def test_a_data_frame_and_whole_files(spark):
    documents = orders(range(9))
    texts = [(n, json.dumps(document, indent=2)) for n, document in enumerate(documents)] + [(9, None)]
    frame = spark.createDataFrame(texts, "n int, `the.json` string")
    report = denest.spark.load(spark, "many", frame, column="the.json", table="orders", other_columns=False)
    Path("orders.json").write_text(json.dumps({"data": documents}, indent=2))
    assert_same(report, denest.load("one", "orders.json", to="delta", records="data"))
    denest.spark.load(spark, "whole", str(Path("orders.json").resolve()), to="parquet", records="data")
    assert list(denest.export("whole")) == documents


def test_a_data_frame_keeps_its_other_columns(spark):
    frame = spark.range(0, 1500, 1, 2).selectExpr("id AS n", "to_json(named_struct('id', id)) AS body")
    denest.spark.load(spark, "many", frame, column="body", table="t")
    assert list(denest.export("many")) == [{"n": n, "id": n} for n in range(1500)]


def test_a_bad_document_fails_with_its_place_or_is_kept(spark, either_reading):
    path = write("orders.jsonl", orders(range(2500)))
    with open(path, "a") as file:
        file.write('{"id": oops}\n{"id": -1, "a": 1, "a": 2}\n')
    with pytest.raises(denest.InputError) as failed:
        denest.spark.load(spark, "many", path)
    assert (failed.value.place.source, failed.value.place.line) == (path, 2501)
    assert not Path("many").exists()

    assert denest.spark.load(spark, "many", path, skip_bad=True).skipped == 1
    assert pl.read_delta("many/_denest_rejects").select("line", "text").rows() == [(2501, '{"id": oops}')]
    assert pl.read_delta("many/_denest_repeated_keys")["value"].to_list() == ["1"]


def test_an_upsert_forgets_the_repeated_keys_of_what_it_replaces(spark):
    path = Path("orders.jsonl").resolve()
    path.write_text('{"id": 1, "a": 1, "a": 0}\n{"id": 2, "a": 2, "a": 0}\n{"id": 3, "a": 3, "a": 0}\n')
    denest.spark.load(spark, "many", path, key="id")
    path.write_text('{"id": 1, "a": 9}\n{"id": 2, "a": 4, "a": 9}\n')
    denest.spark.load(spark, "many", path)
    assert sorted(pl.read_delta("many/_denest_repeated_keys")["value"]) == ["3", "4"]


def test_a_folder_gives_its_data_files_or_says_why_not(spark, either_reading):
    write("in [1]/orders-1 %41.jsonl", orders([1]))
    write("in [1]/orders-2.jsonl", orders([2]))
    for name in ("README.md", "_SUCCESS", ".orders-3.jsonl"):
        Path("in [1]", name).write_text("no JSON")
    folder = f"{Path.cwd()}/in*"
    denest.spark.load(spark, "many", folder)
    assert list(denest.export("many")) == orders([1, 2])

    write("in [1]/users.jsonl", [{"name": "a"}])
    with pytest.raises(denest.UsageError, match="several tables"):
        denest.spark.load(spark, "other", folder)
    write("in [1]/_orders.jsonl", orders([3]))
    with pytest.raises(denest.InputError, match="_orders.jsonl"):
        denest.spark.load(spark, "other", folder, table="orders")


@pytest.mark.parametrize("indent", [None, 2])
def test_a_file_that_is_not_json_lines_is_not_divided(spark, indent):
    path = Path("orders.jsonl").resolve()
    path.write_text(json.dumps(orders(range(3)), indent=indent))
    with pytest.raises(denest.InputError, match="divided by lines"):
        denest.spark.load(spark, "many", path, skip_bad=True)
    assert denest.spark.load(spark, "many", path, lines=False).added == 3


def test_a_file_that_one_machine_loaded_is_known_when_all_of_it_has_changed(spark):
    denest.load("many", write("log.jsonl", [{"at": 1}, {"at": 2}]), to="delta")
    with pytest.raises(denest.Question, match="only a key"):
        denest.spark.load(spark, "many", write("log.jsonl", [{"at": 3}, {"at": 4}]))


def test_a_file_that_the_cluster_loaded_is_known_when_all_of_it_has_changed(spark):
    denest.spark.load(spark, "many", write("log.jsonl", [{"at": 1}, {"at": 2}]))
    write("log.jsonl", [{"at": 3}, {"at": 4}])
    with pytest.raises(denest.Question):
        denest.load("many", "log.jsonl")
    assert counts(denest.load("many", "log.jsonl", sync=True, allow_removal=True)) == (2, 0, 0, 2)


def test_syncing_one_file_keeps_what_another_also_gave_the_cluster(spark):
    write("in/orders-1.jsonl", orders(range(5)))
    write("in/orders-2.jsonl", orders([4, 5]))
    denest.spark.load(spark, "many", Path("in").resolve())
    denest.load("many", write("in/orders-1.jsonl", orders(range(3))), sync=True)
    assert list(denest.export("many")) == orders([0, 1, 2, 4, 5])
    denest.load("many", write("in/orders-2.jsonl", orders([5])), sync=True)
    assert list(denest.export("many")) == orders([0, 1, 2, 5])


@pytest.mark.parametrize("lines", [True, False])
def test_replace_refuses_an_emptied_file(spark, either_reading, lines):
    write("in/orders-1 %41.jsonl", orders(range(3)))
    write("in/orders-2.jsonl", orders(range(3, 6)))
    assert denest.spark.load(spark, "many", Path("in").resolve(), lines=lines, replace=True).added == 6
    write("in/orders-2.jsonl", [])
    with pytest.raises(denest.InputError, match="orders-2.jsonl: the input is empty"):
        denest.spark.load(spark, "many", Path("in").resolve(), lines=lines, replace=True)


def test_a_row_with_a_nul_is_one_bad_document(spark):
    frame = spark.createDataFrame([('{"a":1}\0{"a":2}',), ('{"a":3}',)], "json string")
    report = denest.spark.load(spark, "many", frame, skip_bad=True)
    assert (report.added, report.skipped) == (1, 1)


def test_what_needs_one_machine_is_refused_by_name(spark):
    with pytest.raises(denest.UsageError, match="--sync"):
        denest.spark.load(spark, "many", write("orders.jsonl", orders([1])), sync=True)


@pytest.mark.parametrize(("to", "fault"), [("parquet", "error"), ("parquet", "slow"), ("delta", "kill")])
def test_a_task_that_has_written_and_runs_again_leaves_no_duplicate(spark, monkeypatch, to, fault):
    marker = Path("struck").resolve()
    real_write = denest.spark._write

    def write_and_fail_once(job, batches):
        batches = list(batches)
        results = real_write(job, batches)
        try:
            marker.touch(exist_ok=False)
        except FileExistsError:
            return results
        if fault == "kill":
            # A Python worker is the child of a daemon, whose parent is the executor.
            executor = int(Path(f"/proc/{os.getppid()}/stat").read_text().rsplit(")", 1)[1].split()[1])
            os.kill(executor, signal.SIGKILL)
        if fault == "slow" and os.fork() == 0:
            # As an attempt that was given up for a speculative one, it writes again while the driver commits.
            try:
                os.setsid()
                os.closerange(3, 1024)
                deadline = time.monotonic() + 60
                while not marker.with_name("many").exists() and time.monotonic() < deadline:
                    real_write(job, batches)
            finally:
                os._exit(0)
        raise RuntimeError("struck")

    monkeypatch.setattr(denest.spark, "_write", write_and_fail_once)
    path = write("orders.jsonl", orders(range(3000)))
    report = denest.spark.load(spark, "many", path, to=to)
    assert marker.exists()
    assert_same(report, denest.load("one", path, to=to))


def test_restored_rows_are_not_called_unchanged(spark):
    denest.load("many", write("orders.jsonl", orders(range(5))), to="delta", key="id")
    path = write("orders.jsonl", orders(range(5), price=3))
    denest.load("many", path)
    DeltaTable("many/items").restore(0)
    with pytest.raises(denest.Error, match="another program"):
        denest.spark.load(spark, "many", path)


def test_a_replaced_snapshot_counts_as_removed(spark):
    denest.load("many", write("orders.jsonl", orders(range(5))), to="parquet")
    path = write("orders.jsonl", orders(range(5, 7)))
    assert counts(denest.spark.load(spark, "many", path, to="parquet", replace=True)) == (2, 0, 0, 5)


def test_spark_reads_the_times_and_decimals_that_it_loads(spark):
    documents = [{"id": n, "at": "2026-03-01T11:00:00+01:00", "day": "2026-03-01", "net": "0.10"} for n in range(3)]
    path = write("t.jsonl", documents)
    options = {"to": "delta", "type": {"net": "decimal(10,2)"}}
    report = denest.spark.load(spark, "many", path, **options)
    assert_same(report, denest.load("one", path, **options))
    types = dict(spark.read.parquet(str(Path("many/t").resolve())).dtypes)
    assert [types[name] for name in ["at", "day", "net"]] == ["timestamp", "date", "decimal(10,2)"]
