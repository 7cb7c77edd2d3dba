"""The manual's recipe, on a local Spark. It needs Java."""

import os
import sys

import pyarrow.parquet as pq
import pytest

from tests.e2e.deploy.programs import python_package, run
from tests.e2e.test_docs import blocks
from tests.support import ROOT

pytestmark = [pytest.mark.live, pytest.mark.slow]


def test_the_manuals_map_in_arrow(expected):
    spark = python_package("pyspark==4.3.0")
    # Once the labeller is made, nothing may need the profile's file.
    code = blocks("clusters.md", "python")[1].replace(
        "# An empty", "import os; os.remove('router.profile')\n#"
    )
    code = code.replace("/data/", f"{os.getcwd()}/")
    environment = {
        "PYTHONPATH": os.pathsep.join([str(spark), str(ROOT)]),
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_SUBMIT_ARGS": "--master local[2] --conf spark.ui.enabled=false pyspark-shell",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
    }
    run(sys.executable, "-c", code, env=os.environ | environment)
    assert pq.read_table("routed").sort_by("id").to_pylist() == expected.to_pylist()
