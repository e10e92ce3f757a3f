"""Values, objects and errors that travel between threads and tests."""

import queue
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor


class Shelf:
    def __init__(self):
        self.count = 0


SHELF = Shelf()


def restock(shelf, amount, meanwhile):
    shelf.count = amount
    meanwhile()


def count(shelf):
    return shelf.count


def price(name):
    return {}[name]


def price_or_none(pool, name):
    try:
        return pool.submit(price, name).result()
    except KeyError:
        return None


def produce(line, base):
    made = base * 7
    line.put(made)


def run(job, *args):
    thread = threading.Thread(target=job, args=args)
    thread.start()
    thread.join()


class Relay(unittest.TestCase):
    def test_a_earlier(self):
        restock(SHELF, 17, int)

    def test_b_race(self):
        busy, done = threading.Event(), threading.Event()
        writer = threading.Thread(target=restock, args=(SHELF, 29, lambda: (busy.set(), done.wait())))
        writer.start()
        busy.wait()
        run(count, SHELF)
        done.set()
        writer.join()

    def test_c_queue(self):
        line = queue.SimpleQueue()
        run(produce, line, 601)
        got = line.get()
        self.assertEqual(got, 4207)

    def test_d_pool(self):
        with ThreadPoolExecutor(1) as pool:
            self.assertIsNone(price_or_none(pool, "rye"))
