"""
>>> net(200)
180
"""


def net(price):
    """
    >>> net(10)
    8
    """
    return price - price // 10


def stock(label):
    print("stock", label)
    return [label]
