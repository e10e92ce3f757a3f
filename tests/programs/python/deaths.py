import ctypes
import os
import signal
import sys
import time


def prepare():
    return 42


def descend(n):
    return n and descend(n - 1) + 1


def die(how):
    ready = prepare()
    if how == "exit":
        os._exit(7)
    elif how == "segfault":
        ctypes.string_at(0)
    elif how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    elif how == "abort":
        os.abort()
    elif how == "exec":
        os.execv("/bin/true", ["true"])
    elif how == "wait":
        print("waiting", flush=True)
        time.sleep(90)
    elif how == "recursion":
        descend(-1)
    elif how == "deep":
        sys.setrecursionlimit(100_000)
        print(descend(10_000))
    return ready


die(sys.argv[1])
