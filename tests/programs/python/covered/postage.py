def rate(grams):
    price = 95
    if grams > 100:
        price = 480
    if grams > 2000:
        raise ValueError(grams)
    return price
