// Bags that borrow their points, and bags from a reader.
#include "support.hpp"

using namespace distkern;

int main() {
    const Context context;
    const std::vector<Rows> rows = cohort(8, 1);
    const Bags copied = context.bags(rows);
    const Matrix all = copied.points();
    const auto same = [&](const Bags &bags) { return bags.points().values() == all.values(); };
    std::vector<std::uint64_t> offsets{0};
    std::vector<Matrix> each;
    Numbers numbers;
    Names names;
    for (std::size_t bag = 0; bag < rows.size(); ++bag) {
        each.push_back(context.subset(copied, std::vector<std::size_t>{bag}).points());
        offsets.push_back(offsets.back() + rows[bag].size());
        numbers.resize(offsets.back(), static_cast<double>(bag));
        names.resize(offsets.back(), "bag " + std::to_string(bag));
    }

    // The bags own temporaries, and what had to be converted.
    const Bags of_a_temporary = context.borrow_bags(std::vector<Matrix>(each)), converted = context.borrow_bags(rows);
    const Bags by_offsets = context.borrow_bags_by_offsets(Matrix(all), offsets);
    CHECK(same(of_a_temporary) && same(converted) && same(by_offsets));
    CHECK(same(context.borrow_bags_by_id(all, numbers)) && same(context.borrow_bags_by_id(all, names)));
    THROWS(DK_ERROR_ARGUMENT, "weights", context.borrow_bags(each, {}, Numbers{1}));

    const Bags borrowed = context.borrow_bags(each);
    CHECK(same(borrowed) && borrowed.describe().text("storage") == "borrowed");
    each[2](0, 0) += 1;
    THROWS(DK_ERROR_DATA, "bag 2 has changed", borrowed.points());

    const auto failing_bag = std::make_shared<std::size_t>(8);
    {
        const Bags read = context.stream_bags(8, [&rows, failing_bag](std::size_t bag) {
            if (bag == *failing_bag) throw std::runtime_error("no such file");
            return rows[bag];
        });
        const std::vector<bool> odd{false, true, false, true, false, true, false, true};
        CHECK(context.fit_model(read, odd).fitted().values() == context.fit_model(copied, odd).fitted().values());
        *failing_bag = 5;
        THROWS(DK_ERROR_IO, "cannot read bag 5: no such file", context.fit_model(read, odd));
        CHECK(failing_bag.use_count() == 2);
    }
    THROWS(DK_ERROR_IO, "bag 0", context.stream_bags(2, [failing_bag](std::size_t) -> Matrix { throw 7; }));
    CHECK(failing_bag.use_count() == 1);
    return finish("storage");
}
