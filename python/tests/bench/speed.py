"""Records for each CPU second, beside readers that go through a broker."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

import psutil
import pyarrow as pa
from confluent_kafka import OFFSET_BEGINNING, TopicPartition
from kafka_records import scan
from support import cluster
from support.broker import Broker, broker
from support.processes import DEADLINE

TOPIC, PARTITIONS = "events", 4
ROUNDS = 3


@contextmanager
def filled_broker(folder: Path, records: int) -> Iterator[Broker]:
    """Records of about 200 bytes with one header, uncompressed."""
    chance = random.Random(1)
    values = [chance.randbytes(chance.randrange(50, 110)).hex().encode() for _ in range(10_007)]
    with broker(folder, []) as kafka:
        kafka.create(TOPIC, PARTITIONS, {})
        producer = kafka.producer({"linger.ms": 100})
        for index in range(records):
            key, trace = b"user-%011d" % index, b"%016x" % index
            producer.produce(
                TOPIC, values[index % 10_007], key, index % PARTITIONS, headers={"trace": trace}
            )
            if index % 50_000 == 0:
                producer.flush(DEADLINE)
        assert producer.flush(DEADLINE) == 0
        kafka.wait_for_checkpoint(TOPIC, PARTITIONS)
        yield kafka


def race(
    records: int, clock: Callable[[], float], contenders: dict[str, Callable[[], object]]
) -> None:
    """Runs the readers in turn after a warm-up round. The first is ours, and all must agree."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    results = set()
    for _ in range(1 + ROUNDS):
        for name, read in contenders.items():
            start = clock()
            results.add(read())
            seconds[name].append(clock() - start)
    assert len(results) == 1, results
    ours = median(next(iter(seconds.values()))[1:])
    for name, (_, *rounds) in seconds.items():
        print(
            f"{name}: {records / median(rounds) / 1e6:.2f} million records a CPU second, "
            f"{median(rounds) / ours:.1f} times our time ({min(rounds):.2f} to {max(rounds):.2f} s)"
        )


def into_arrow(folder: Path) -> None:
    records = 1_000_000
    with filled_broker(folder, records) as kafka:

        def ours() -> int:
            reader = pa.RecordBatchReader.from_stream(scan(kafka.logs, topic=TOPIC))
            return sum(batch.num_rows for batch in reader)

        def theirs() -> int:
            consumer, count = kafka.consumer({"fetch.queue.backoff.ms": 10}), 0
            consumer.assign(
                [TopicPartition(TOPIC, it, OFFSET_BEGINNING) for it in range(PARTITIONS)]
            )
            while count < records:
                count += len(consumer.consume(1000, DEADLINE))
            consumer.close()
            return count

        contenders: dict[str, Callable[[], object]]
        contenders = {"scan into Arrow": ours, "confluent-kafka, counting": theirs}
        race(records, time.process_time, contenders)


class FamilyClock:
    """The CPU time of all that this process has started: the broker, Spark's JVMs and their Python
    workers. A worker's time is lost when it ends, so they are looked at ten times a second."""

    def __init__(self) -> None:
        self._seconds: dict[int, float] = {}
        self._lock = threading.Lock()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            self()
            time.sleep(0.1)

    def __call__(self) -> float:
        with self._lock:
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    times = process.cpu_times()
                    self._seconds[process.pid] = times.user + times.system
            return sum(self._seconds.values())


def in_spark(folder: Path) -> None:
    records = 4_000_000
    with filled_broker(folder, records) as kafka, cluster.session(folder, [], 2) as spark:

        def hash_every_column(source: str, path: str | None) -> tuple[int, int]:
            reader = spark.read.format(source).options(subscribe=TOPIC, includeHeaders=True)
            frame = reader.option("kafka.bootstrap.servers", kafka.address).load(path)
            [(count, digest)] = frame.selectExpr("count(*)", "bit_xor(xxhash64(*))").collect()
            assert count == records
            return count, digest

        contenders: dict[str, Callable[[], object]] = {
            "Spark, kafka-records": partial(hash_every_column, "kafka-records", str(kafka.logs)),
            "Spark, kafka": partial(hash_every_column, "kafka", None),
        }
        race(records, FamilyClock(), contenders)
