"""One Spark session for the whole test run."""

import pytest
from spark_server import SparkServer


@pytest.fixture(scope="session")
def spark():
    with SparkServer() as server:
        yield server
