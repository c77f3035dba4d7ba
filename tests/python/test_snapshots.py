"""`snapshots` and `as_of` as keywords."""

import datetime
from pathlib import Path

import pytest
from deltalake import DeltaTable

import denest


@pytest.mark.parametrize("to", ["sqlite", "delta"])
def test_each_snapshot_is_a_version(to: str) -> None:
    Path("dumps").mkdir()
    for day in [1, 2, 3]:
        Path(f"dumps/fires-2025-05-0{day}.json").write_text(f'[{{"id": 1, "acres": {day}}}]')
    report = denest.load("fires", "dumps", to=to, snapshots=True)
    assert (report.added, report.updated) == (1, 2)
    assert denest.load("fires", "dumps", snapshots=True).updated == 0
    assert list(denest.export("fires", as_of=datetime.date(2025, 5, 2))) == [{"id": 1, "acres": 2}]
    if to == "delta":
        assert DeltaTable("fires/fires", version=0).to_pyarrow_table()["acres"].to_pylist() == [1]


def test_a_load_takes_the_time_of_its_data() -> None:
    zone = datetime.timezone(datetime.timedelta(hours=2))
    for hour in [1, 9]:
        time = datetime.datetime(2025, 5, 2, hour, tzinfo=zone)
        denest.load("t.db", {"id": 1, "hour": hour}, table="t", key="id", history=True, as_of=time)
    assert list(denest.export("t.db", as_of="2025-05-01")) == [{"id": 1, "hour": 1}]
