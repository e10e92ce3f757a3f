import ctypes

library = ctypes.CDLL("./libnative.so")
Callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


def square(number):
    return number * number


def test_apply():
    result = library.apply(ctypes.c_int64(3), Callback(square))
    assert result == 37
