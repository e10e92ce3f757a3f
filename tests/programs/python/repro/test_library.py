import asyncio
import collections
import datetime
import decimal
import pathlib
import uuid

import library
import pytest


def test_lends():
    card = library.Card.guest()
    for title in ["Odes", "Lear", "Faust"]:
        card.borrow(library.Book(title, library.Genre.PLAY), days=3)
    with pytest.raises(library.Overdue):
        card.borrow(library.Book("Iliad", library.Genre.POEM), days=40)
    card.name = "Ann"
    assert card.name == "Ann"
    card.fee(3)
    index = library.Index(a=1)
    index.note("a")
    index.note("b")
    desk = library.Desk()
    desk.serve()
    desk.count()


def test_computes():
    library.echo("'\"); import os\n\\ \u202e\0 #; %%{init: {}}%% <b>", b"\xff'", (1,), type={2, 3}, end=None)
    library.echo(decimal.Decimal("1.50"), uuid.UUID(int=5), pathlib.PurePosixPath("/a'b"), 2j, "\ud800")
    library.echo(datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc), datetime.timedelta(1), 10**30)
    library.echo(collections.OrderedDict(a=1), collections.Counter("aab"), collections.deque([1]), range(3))
    library.echo(frozenset("abcdef"), bytearray(b"a"), float("-inf"), library.Card, set())
    same = [1]
    library.extend(same, same)
    library.move(library.Slot(1, 2))
    list(library.pages(3))
    next(library.pages(5))
    with pytest.raises(KeyError):
        list(library.pages(1))
    library.cached(1)
    asyncio.run(library.fetch("Odes"))
    library.sum_long(library.count_to(500))
    library.apply(library.count_to, 2)
    library.apply(lambda number: number, 2)
