"""Calls to be written as tests."""

import collections
import dataclasses
import enum
import functools
import threading

LOANS = 0
Slot = collections.namedtuple("Slot", "row column")


class Genre(enum.Enum):
    POEM = 1
    PLAY = 2


class Overdue(Exception):
    def __init__(self, title, days):
        super().__init__(f"{title} is late")
        self.days = days


@dataclasses.dataclass(frozen=True)
class Book:
    title: str
    genre: Genre


class Card:
    __slots__ = ("owner", "books")

    def __init__(self, owner):
        self.owner = owner
        self.books = []

    def borrow(self, book, *, days=7):
        global LOANS
        if days > 30:
            raise Overdue(book.title, days)
        LOANS += 1
        self.books.append(book)
        return LOANS, self.__count()

    def __count(self):
        return len(self.books)

    @property
    def name(self):
        return self.owner.title()

    @name.setter
    def name(self, name):
        self.owner = name.lower()

    @classmethod
    def guest(cls):
        return cls("guest")

    @staticmethod
    def fee(days):
        return days * 0.1


class Index(dict):
    def note(self, word):
        self[word] = self.get(word, 0) + 1
        self.latest = word


class Desk:
    def __init__(self):
        self.lock = threading.Lock()
        self.served = 0

    def count(self):
        return self.served

    def serve(self):
        with self.lock:
            self.served += 1


def echo(result, /, *parts, type=None, **options):
    return result, parts, type, options


def extend(first, second):
    first.append(len(second))
    return len(second)


def move(slot):
    return Slot(slot.row + 1, slot.column)


def pages(count):
    yield from range(count)
    if count == 1:
        raise KeyError("torn")


@functools.lru_cache
def cached(number):
    return number + 1


async def fetch(title):
    return {title: [float("nan")]}


def count_to(end):
    return list(range(end))


def sum_long(numbers):
    return sum(numbers)


def apply(change, number):
    return change(number)
