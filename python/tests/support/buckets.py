"""Objects laid out as Aiven's plugin does, larger and more of them than testdata/tiered holds."""

import base64
import json
import struct
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from .logs import long_segment

TOPIC, TOPIC_ID = "long", "LLKAmgtCSlquTjrI2WWYGg"
_SEGMENT_ID = "lhL3qIyySzSikm9ku60PZQ"

# Version 1, the checksum, and no producers.
_EMPTY_SNAPSHOT = struct.pack(">hIi", 1, 0x48674BC7, 0)


def write_object(
    bucket: Path,
    partition: int,
    offsets: range,
    *,
    size: int,
    chunk_size: int,
    stored_sizes: Sequence[int] | None,
    log: bytes = b"",
    offset_index: bytes = b"",
) -> None:
    """With `stored_sizes` it is compressed, in two chunks or more."""
    files = {
        "offset": offset_index,
        "timestamp": b"",
        "producerSnapshot": _EMPTY_SNAPSHOT,
        "leaderEpoch": b"0\n1\n0 0\n",
    }
    places, position = {}, 0
    for name, content in files.items():
        places[name] = {"position": position, "size": len(content)}
        position += len(content)
    chunks: dict[str, object] = {"originalChunkSize": chunk_size, "originalFileSize": size}
    if stored_sizes is None:
        chunks |= {"type": "fixed", "transformedChunkSize": chunk_size}
        chunks |= {"finalTransformedChunkSize": size % chunk_size or chunk_size}
    else:
        table = struct.pack(f">iiB{len(stored_sizes)}i", len(stored_sizes), 0, 4, *stored_sizes)
        chunks |= {"type": "variable", "transformedChunks": base64.b64encode(_zstd(table)).decode()}
    owner = {"topicId": TOPIC_ID, "topicPartition": {"topic": TOPIC, "partition": partition}}
    manifest = {
        "version": "1",
        "chunkIndex": chunks,
        "segmentIndexes": places,
        "compression": stored_sizes is not None,
        "remoteLogSegmentMetadata": {
            "remoteLogSegmentId": {"topicIdPartition": owner, "id": _SEGMENT_ID},
            "startOffset": offsets[0],
            "endOffset": offsets[-1],
            "maxTimestampMs": 2**42,
            "segmentLeaderEpochs": {"0": offsets[0]},
        },
    }
    stem = bucket / f"{TOPIC}-{TOPIC_ID}/{partition}/{offsets[0]:020}-{_SEGMENT_ID}"
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".log").write_bytes(log)
    stem.with_suffix(".indexes").write_bytes(b"".join(files.values()))
    stem.with_suffix(".rsm-manifest").write_text(json.dumps(manifest))


def write_long_bucket(
    bucket: Path, segments: int, segment_size: int, chunk_size: int, *, is_compressed: bool
) -> int:
    """Writes one partition, and returns the number of records."""
    end = 0
    for _ in range(segments):
        start, log, index = end, bytearray(), bytearray()
        for end, batch in long_segment(start, segment_size):
            if log:
                index += struct.pack(">ii", end - 1 - start, len(log))
            log += batch
        chunks = [bytes(log[at : at + chunk_size]) for at in range(0, len(log), chunk_size)]
        stored = [_zstd(chunk) for chunk in chunks] if is_compressed else chunks
        write_object(
            bucket,
            0,
            range(start, end),
            size=len(log),
            chunk_size=chunk_size,
            stored_sizes=list(map(len, stored)) if is_compressed else None,
            log=b"".join(stored),
            offset_index=bytes(index),
        )
    return end


def _zstd(data: bytes) -> bytes:
    frame: bytes = pa.compress(data, "zstd", asbytes=True)
    return frame
