import os

import pytest


def square(number):
    return number * number


@pytest.mark.parametrize("number", range(4))
def test_square(number):
    assert square(number) != 4


def test_crash():
    square(9)
    os._exit(3)
