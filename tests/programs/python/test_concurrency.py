import asyncio
import concurrent.futures
import ctypes
import multiprocessing
import os
import subprocess
import sys
import threading
import _thread

import greenlet


def work(label):
    return label.upper()


def test_named_thread():
    thread = threading.Thread(target=work, args=["named"], name="courier")
    thread.start()
    thread.join()


def test_pool():
    with concurrent.futures.ThreadPoolExecutor(2, "pool") as pool:
        assert list(pool.map(work, ["pooled"] * 3)) == ["POOLED"] * 3


def test_bare_thread():
    done = threading.Event()
    _thread.start_new_thread(lambda: (work("bare"), done.set()), ())
    done.wait()


def test_thread_of_c():
    start = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(lambda _: len(work("of C")))
    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    assert libc.pthread_create(ctypes.byref(thread), None, start, None) == 0
    assert libc.pthread_join(thread, None) == 0


def test_subprocess():
    subprocess.run([sys.executable, __file__, "inherited"], check=True)
    subprocess.run([sys.executable, "-I", __file__, "no environment"], check=True, env={})


def test_multiprocessing():
    for method in "fork", "spawn", "forkserver":
        child = multiprocessing.get_context(method).Process(target=work, args=[method])
        child.start()
        child.join()
        assert child.exitcode == 0


def test_forkserver_again():
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        assert pool.map(work, ["forkserver again"]) == ["FORKSERVER AGAIN"]


def test_fork():
    pid = os.fork()
    if pid == 0:
        os._exit(len(work("forked")))
    assert os.waitpid(pid, 0)[1] == 6 << 8


def numbers():
    total = 0
    while total < 6:
        total += yield total
    return total


def test_generator_changes_threads():
    source = numbers()
    next(source)
    thread = threading.Thread(target=source.send, args=[2])
    thread.start()
    thread.join()
    assert source.send(3) == 5
    source.close()


async def fetch(key):
    await asyncio.sleep(0)
    return work(key)


async def pages():
    for key in "page 1", "page 2":
        yield await fetch(key)


async def crawl():
    task = asyncio.create_task(fetch("task"))
    both = await asyncio.gather(fetch("left"), fetch("right"))
    read = [page async for page in pages()]
    return await task, both, read, await asyncio.to_thread(work, "to_thread")


def test_tasks():
    assert asyncio.run(crawl())[0] == "TASK"


def player(name, other):
    hits = 0
    for _ in range(3):
        hits += 1
        other().switch()
    return work(name), hits


def test_greenlets():
    ping = greenlet.greenlet(lambda: player("ping", lambda: pong))
    pong = greenlet.greenlet(lambda: player("pong", lambda: ping))
    first = ping.switch()
    second = pong.switch()
    assert (first, second) == (("PING", 3), ("PONG", 3))


def echo(label):
    return label


def relay(label):
    return echo(greenlet.getcurrent().parent.switch() or label)


def test_greenlets_go_on_in_the_middle_of_a_line():
    runners = [greenlet.greenlet(relay), greenlet.greenlet(relay)]
    runners[0].switch("first")
    runners[1].switch("second")
    assert (runners[0].switch(), runners[1].switch()) == ("first", "second")


if __name__ == "__main__":
    work(sys.argv[1])
