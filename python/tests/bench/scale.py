"""The memory of a long scan, and the cost of planning a large bucket."""

import random
import subprocess
import sys
from pathlib import Path

from support.buckets import write_object
from support.logs import write_long_log

# Each runs in its own process, so that the peak memory is its own.
_PRELUDE = """
import collections, pickle, sys, time, pyarrow, pyarrow.fs, kafka_records
from kafka_records import _mounts

def peak():
    return next(int(it.split()[1]) >> 10 for it in open("/proc/self/status") if "VmHWM" in it)
"""

_SCAN = """
found = kafka_records.scan(sys.argv[1])
rows = sum(batch.num_rows for batch in pyarrow.RecordBatchReader.from_stream(found))
assert rows == int(sys.argv[2])
print(f"{found} from {sys.argv[1].partition('/')[0] or 'a path'}: a peak of {peak()} MiB")
"""

_PLAN = """
calls = collections.defaultdict(list)

def count(owner, name):
    method = getattr(owner, name)
    setattr(owner, name, lambda *arguments: calls[name].append(None) or method(*arguments))

for owner, name in [(_mounts.Mount, "list"), (_mounts.Mount, "info"), (_mounts.File, "read")]:
    count(owner, name)
before, start = peak(), time.process_time()
splits = kafka_records.scan(sys.argv[1], isolation=sys.argv[2]).splits()
seconds, grown = time.process_time() - start, peak() - before
sizes = sorted(split.size >> 20 for split in splits)
print(
    f"{sys.argv[2]}: {seconds:.1f} CPU seconds, {grown} MiB more at the peak, calls",
    {name: len(it) for name, it in calls.items()},
    f"{len(splits)} splits of {sizes[0]} to {sizes[-1]} MiB, each pickled to at most",
    f"{max(len(pickle.dumps(split)) for split in splits)} bytes",
)
"""


def _run(program: str, *arguments: object) -> None:
    subprocess.run([sys.executable, "-c", _PRELUDE + program, *map(str, arguments)], check=True)


def memory(folder: Path) -> None:
    records = write_long_log(folder / "long-0", segments=10, segment_size=1 << 30)
    # A URL goes through pyarrow.fs and is read ahead, as a bucket is.
    for path in (folder, folder.as_uri()):
        _run(_SCAN, path, records)


def planning(folder: Path) -> None:
    """10 TB by the manifests, in 100,200 objects. Planning reads no segment, so those are empty."""
    size, chunk_size, records = 300_000_000, 4 << 20, 1_500_000
    chance = random.Random(1)
    for partition in range(100):
        for start in range(0, 334 * records, records):
            stored = [chance.randrange(1 << 20, 2 << 20) for _ in range(0, size, chunk_size)]
            offsets = range(start, start + records)
            write_object(
                folder, partition, offsets, size=size, chunk_size=chunk_size, stored_sizes=stored
            )
    for isolation in ("read_uncommitted", "read_committed"):
        _run(_PLAN, folder.as_uri(), isolation)
