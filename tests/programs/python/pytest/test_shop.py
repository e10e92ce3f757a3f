import sys
import time
import unittest

import pytest
from shop import net, stock


@pytest.fixture
def shelf():
    items = stock("set up")
    yield items
    stock("torn down")


@pytest.fixture
def no_setup():
    raise OSError("no database")


@pytest.fixture
def no_teardown():
    yield
    raise OSError("still open")


@pytest.mark.parametrize("price", [100, 5, pytest.param(20, id="a::b [é] c")])
def test_net(price):
    assert net(price) < price


def test_fixture(shelf):
    print("to stderr", file=sys.stderr)
    assert shelf == ["set up"]


def test_setup(no_setup):
    pass


def test_teardown(no_teardown):
    pass


@pytest.mark.skip(reason="not today")
def test_skip():
    pass


def test_skips_itself():
    pytest.skip("changed my mind")


@pytest.mark.xfail(reason="known")
def test_xfail():
    assert net(1) == 0


@pytest.mark.xfail
def test_xpass():
    pass


@pytest.mark.xfail(strict=True)
def test_xpass_strict():
    pass


def test_subtests(subtests):
    for price in 30, 3:
        with subtests.test(price=price):
            assert net(price) < price


ATTEMPTS = []


@pytest.mark.flaky(reruns=2)
def test_flaky():
    ATTEMPTS.append(1)
    assert len(ATTEMPTS) == 2


@pytest.mark.timeout(0.5)
def test_slow():
    time.sleep(60)


class TestGroup:
    def test_method(self):
        assert net(0) == 0


class Classic(unittest.TestCase):
    def setUp(self):
        self.price = 50

    def test_classic(self):
        self.assertEqual(net(self.price), 44)
