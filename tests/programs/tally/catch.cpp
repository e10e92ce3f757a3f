#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include "tally.h"

TEST_CASE("adds up", "[good]") { REQUIRE(tally(5) == 15); }

TEST_CASE("miscounts") {
    SECTION("six") { CHECK(tally(6) == 20); }
    SECTION("seven") { CHECK(tally(7) == 27); }
}

SCENARIO("a name so long that the report has to break it, somewhere/between/these/words/or/later/on") {
    GIVEN("eight") { REQUIRE(tally(8) == 0); }
}

TEST_CASE("adds nothing", "[good]") { REQUIRE(tally(0) == 0); }
