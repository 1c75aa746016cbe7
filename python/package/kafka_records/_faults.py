"""The faults that a scan reports. The native code creates them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    """Damage that a scan found, or a note about something that it left out."""

    kind: str
    """A stable name, such as `crc` or `torn-tail`."""
    path: str
    """The file, object or directory concerned."""
    position: int | None
    """The byte position where the fault begins, or None if it concerns the whole file."""
    topic: str | None
    partition: int | None
    first_offset: int | None
    """The lowest offset that may be lost, or None if no record is lost."""
    last_offset: int | None
    """The highest offset that may be lost, or None if that is unknown."""
    message: str
    """A description for people. Its wording may change."""

    def __str__(self) -> str:
        return self.message


class DamageError(OSError):
    """Stored bytes are corrupt or missing. The attribute `fault` says where.

    If the damage is found while an engine reads the scan, the engine raises its own exception,
    with the same message.
    """

    fault: Fault

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault
