import shop

shop.absent
