// What bags keep after they are made: borrowed matrices, or a reader. Part of <distkern.hpp>.
#ifndef DISTKERN_LOANS_HPP
#define DISTKERN_LOANS_HPP

#include <cstddef>
#include <exception>
#include <memory>
#include <utility>
#include <vector>

#include "call.hpp"

namespace distkern::detail {

// The views of a range of matrices.
struct Views {
    template <class Range> explicit Views(const Range &matrices) {
        for (auto &&matrix : matrices) {
            layouts.push_back(*views.emplace_back(std::forward<decltype(matrix)>(matrix)).get());
            rows += layouts.back().rows;
        }
    }
    std::vector<View> views;
    std::vector<dk_matrix> layouts;
    std::size_t rows = 0;
};

// The same, with the range itself if that is a temporary.
template <class Range> struct LentRange {
    explicit LentRange(Range &&given) : range(std::forward<Range>(given)), views(range) {}
    Range range;
    Views views;
};

// Calls function(inputs..., release, user_data, options, &bags), after which the library owns `loan`.
template <class Made, class Loan, class Function, class... Inputs>
Made lend(std::unique_ptr<Loan> &loan, const Options &options, Function function, const Inputs &...inputs) {
    const auto release = [](void *user_data) noexcept { delete static_cast<Loan *>(user_data); };
    return Call(options).make<Made>(
        [&](auto settings, auto made) { return function(inputs..., release, loan.release(), settings, made); });
}

template <class Reader> void read_bag(void *user_data, std::size_t bag, dk_slot *slot) noexcept {
    try {
        dk_slot_fill(slot, View((*static_cast<Reader *>(user_data))(bag)).get(), nullptr);
    } catch (const std::exception &failure) {
        dk_slot_fail(slot, failure.what());
    } catch (...) {
        dk_slot_fail(slot, "the reader threw an exception");
    }
}

} // namespace distkern::detail

#endif
