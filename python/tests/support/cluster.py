"""Spark on loopback."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import kafka_records
import psutil
from pyspark.sql import SparkSession

from . import s3
from .broker import class_path
from .logs import REPOSITORY


@contextmanager
def session(folder: Path, jvm_options: list[str], executors: int) -> Iterator[SparkSession]:
    """With our source and Spark's own for Kafka. Each executor has one core, and with none the
    driver runs the tasks."""
    environment = s3.ENVIRONMENT | {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SCALA_VERSION": "2.13",
    }
    os.environ.update(environment)
    jars = class_path(REPOSITORY / "python/tests/spark/pom.xml")
    settings = {
        "spark.master": f"local-cluster[{executors},1,1024]" if executors else "local[1]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.local.dir": str(folder),
        "spark.log.level": "ERROR",
        "spark.master.rest.enabled": "false",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        **{f"spark.executorEnv.{name}": value for name, value in environment.items()},
    }
    for role in ("driver", "executor"):
        settings[f"spark.{role}.extraClassPath"] = jars
        settings[f"spark.{role}.extraJavaOptions"] = " ".join(jvm_options)
    spark = SparkSession.Builder().config(map=dict(settings)).getOrCreate()
    try:
        kafka_records.spark.register(spark)
        yield spark
    finally:
        spark.stop()


def executors() -> list[psutil.Process]:
    """Returns the executors that this process has started."""
    found = []
    for child in psutil.Process().children(recursive=True):
        try:
            if "org.apache.spark.executor.CoarseGrainedExecutorBackend" in child.cmdline():
                found.append(child)
        except psutil.NoSuchProcess:
            continue
    return found
