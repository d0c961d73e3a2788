// Checks and fixtures for the C++ suites.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>

#include <distkern.hpp>

#define CHECK(...) record((__VA_ARGS__), __FILE__, __LINE__, #__VA_ARGS__)
// The expression throws an Error with this status, whose message holds `cause`.
#define THROWS(status, cause, ...)                                                                                     \
    record(throws(status, cause, [&] { (void)(__VA_ARGS__); }), __FILE__, __LINE__, cause)

inline int passed = 0, failed = 0;

inline void record(bool holds, const char *file, int line, const char *what) {
    ++(holds ? passed : failed);
    if (!holds) std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
}

template <class Call> bool throws(dk_status status, const char *cause, Call call) {
    try {
        call();
    } catch (const distkern::Error &error) {
        if (error.status() == status && std::string_view(error.what()).find(cause) != std::string_view::npos)
            return true;
        std::fprintf(stderr, "status %d: %s\n", error.status(), error.what());
    }
    return false;
}

inline bool near(double actual, double expected, double tolerance) { return std::abs(actual - expected) <= tolerance; }

inline int finish(const char *suite) {
    std::printf("%s: %d passed, %d failed\n", suite, passed, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

using Numbers = std::vector<double>;
using Names = std::vector<std::string>;
using Rows = std::vector<Numbers>;

// Bag i lies around i % 2.
inline std::vector<Rows> cohort(std::size_t count, unsigned seed) {
    std::mt19937 random(seed);
    std::vector<Rows> bags(count);
    for (std::size_t bag = 0; bag < count; ++bag) {
        const auto draw = [&] { return static_cast<double>(bag % 2) + static_cast<double>(random()) / 4294967296.0; };
        while (bags[bag].size() < 5 + bag) bags[bag].push_back({draw(), draw()});
    }
    return bags;
}
