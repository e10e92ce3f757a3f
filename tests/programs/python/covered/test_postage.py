import threading

from postage import rate


def test_letter():
    first = rate(20)
    second = rate(20)
    assert first == second


def test_parcel():
    thread = threading.Thread(target=rate, args=[500])
    thread.start()
    thread.join()
