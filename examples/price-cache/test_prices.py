from boltons.cacheutils import LRU


def test_a_correction_shows_in_the_list() -> None:
    prices = LRU(max_size=500)
    for number in range(200):
        prices[f"item-{number}"] = 100 + number
    prices["item-150"] = 99
    listed = dict(prices.items())
    assert listed["item-150"] == 99
