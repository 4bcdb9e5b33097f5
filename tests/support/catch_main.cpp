// The main() of every test program under Catch2 2.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
