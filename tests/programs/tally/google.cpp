#include <gtest/gtest.h>

#include "tally.h"

TEST(Tally, Adds) { EXPECT_EQ(tally(5), 15); }
TEST(Tally, Miscounts) { EXPECT_EQ(tally(6), 20) << "one short"; }
TEST(Later, Skips) { GTEST_SKIP(); }
TEST(TallyDeathTest, Aborts) { EXPECT_DEATH(tally(-2), ""); }

struct Counted : testing::Test {
    int sum = 0;
    void SetUp() override { sum = tally(7); }
};
TEST_F(Counted, IsSetUp) { EXPECT_EQ(sum, 28); }

struct Each : testing::TestWithParam<int> {};
TEST_P(Each, IsEven) { EXPECT_EQ(tally(GetParam()) % 2, 0); }
INSTANTIATE_TEST_SUITE_P(Small, Each, testing::Values(8, 9));
