import unittest


def change(paid, price):
    print("paid", paid)
    return paid - price


class Till(unittest.TestCase):
    def setUp(self):
        self.price = change(5, 0)

    def test_passes(self):
        self.assertEqual(change(7, self.price), 2)

    def test_fails(self):
        self.assertEqual(change(8, self.price), 2)

    def test_raises(self):
        change(None, 1)

    def test_subtests(self):
        for paid in 6, 4, 9:
            with self.subTest(paid=paid):
                self.assertGreater(change(paid, self.price), 0)

    def test_cleanup(self):
        self.addCleanup(int, "dirty")

    @unittest.skip("not today")
    def test_skipped(self):
        pass

    @unittest.expectedFailure
    def test_expected(self):
        self.fail()

    @unittest.expectedFailure
    def test_unexpected(self):
        pass


class Unready(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise OSError("no drawer")

    def test_never(self):
        pass


class Waiting(unittest.IsolatedAsyncioTestCase):
    async def test_awaits(self):
        self.assertEqual(change(3, 1), 2)


if __name__ == "__main__":
    unittest.main()
