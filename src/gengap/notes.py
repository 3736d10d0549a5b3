"""The choices that were made on the user's behalf."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto


class Topic(Enum):
    DATA = auto()  # how files, columns and labels were read
    MODEL = auto()  # how the model was run, and its outputs read
    FEATURES = auto()  # which of its layers gave the features
    LEARNER = auto()  # how it was trained and held out


@dataclass(frozen=True)
class Note:
    topic: Topic
    text: str


class Notes:
    """Each note once, in the order in which they were made. None is ever changed."""

    def __init__(self, notes: Iterable[Note] = ()):
        self._notes = dict.fromkeys(notes)

    def __iter__(self) -> Iterator[Note]:
        return iter(self._notes)

    def __len__(self) -> int:
        return len(self._notes)

    def add(self, *texts: str, topic: Topic = Topic.DATA) -> None:
        self._notes |= dict.fromkeys(Note(topic, text) for text in texts)

    def texts(self, without: Topic | None = None) -> tuple[str, ...]:
        return tuple(note.text for note in self if note.topic is not without)
