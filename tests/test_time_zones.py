"""Named time zones, against Python's zoneinfo."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from support.text import reading, save


@pytest.mark.parametrize(
    "name", ["Asia/Shanghai", "America/New_York", "Europe/Berlin", "Australia/Lord_Howe"]
)
def test_local_times_become_the_right_instants_whatever_the_process_zone(dray, name):
    zone = ZoneInfo(name)
    start = datetime.fromisoformat("1975-01-01 00:30")
    times = [start + timedelta(days=day, hours=h) for day in range(18_000) for h in (1, 2)]
    readings = [[time.replace(tzinfo=zone, fold=fold) for fold in (0, 1)] for time in times]
    expected = [one.astimezone(UTC) for one, two in readings if one.utcoffset() == two.utcoffset()]
    assert len(expected) < len(times)
    save("in.csv", "at\n" + "".join(f"{time}\n" for time in times))
    options = reading(["columns=at timestamptz", f"time_zone={name}"])
    result = dray("copy", "in.csv", "-", *options, "--rejects", "bad", env={"TZ": "Asia/Tehran"})
    assert result.text.splitlines()[1:] == list(map(str, expected))
