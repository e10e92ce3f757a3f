def total(prices):
    sum = 0
    for price in prices:
        sum += price
    return sum


def test_adds():
    assert total([40, 50]) == 90
