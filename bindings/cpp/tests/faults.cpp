// Inputs that are known to break libraries of this kind. Each check goes through the C ABI too.
#include "support.hpp"

#include <algorithm>
#include <fstream>

using namespace distkern;

namespace {

const Context context{{"threads", 2}, {"device", "cpu"}};
const Kernel unit = Kernel::gaussian(1);
const Options prob{{"type", "prob"}}, score{{"type", "score"}};
std::mt19937 generator(1);

using Cohort = std::vector<Rows>;

Rows points(std::size_t count, std::size_t dim, double centre = 0) {
    Rows rows(count, Numbers(dim));
    for (auto &row : rows)
        for (auto &value : row) value = centre + static_cast<double>(generator()) / 2147483648.0 - 1;
    return rows;
}

Cohort around(const Numbers &centres) {
    Cohort bags;
    for (const double centre : centres) bags.push_back(points(8, 2, centre));
    return bags;
}

bool all_finite(const Numbers &values) {
    return std::all_of(values.begin(), values.end(), [](double value) { return std::isfinite(value); });
}

bool same(const Matrix &actual, const Matrix &expected, double tolerance) {
    const auto close = [&](double first, double second) { return near(first, second, tolerance); };
    return std::equal(actual.values().begin(), actual.values().end(), expected.values().begin(),
                      expected.values().end(), close);
}

bool meets_the_contract(const Cohort &bags, double bandwidth) {
    Matrix naive(bags.size(), bags.size());
    for (std::size_t i = 0; i < bags.size(); ++i)
        for (std::size_t j = 0; j < bags.size(); ++j)
            for (const auto &x : bags[i])
                for (const auto &y : bags[j]) {
                    double squared = 0;
                    for (std::size_t k = 0; k < x.size(); ++k) squared += (x[k] - y[k]) * (x[k] - y[k]);
                    naive(i, j) += std::exp(-squared / (2 * bandwidth * bandwidth)) /
                                   static_cast<double>(bags[i].size() * bags[j].size());
                }
    const double largest = *std::max_element(naive.values().begin(), naive.values().end());
    return same(context.gram(Kernel::gaussian(bandwidth), context.bags(bags)), naive, 2e-6 * largest);
}

void shapes() {
    CHECK(meets_the_contract({points(1, 1)}, 1));
    for (const std::size_t dim : {3U, 17U, 33U, 257U, 700U})
        CHECK(meets_the_contract({points(15, dim), points(17, dim), points(1, dim)}, std::sqrt(dim)));
    const Bags ragged = context.bags(Cohort{points(1, 2), points(7, 2), points(1000, 2)});
    const Matrix singly = context.gram(unit, context.subset(ragged, {1}), context.subset(ragged, {2}));
    CHECK(near(singly(0, 0), context.gram(unit, ragged)(1, 2), 4e-6));
    const Bags weighted = context.bags(Rows{{0, 1, 50}, {2}}, {}, {{2, 1, 0, 1}});
    CHECK(same(context.gram(unit, weighted), context.gram(unit, context.bags(Rows{{0, 0, 1}, {2}})), 4e-6));
}

void scales_and_duplicates() {
    Cohort bags = around({0, 0.5});
    CHECK(meets_the_contract(around({1e6, 1e6}), 1) && meets_the_contract(around({0, 0, 1e5, 1e5}), 1));
    CHECK(meets_the_contract(bags, 1e-6) && meets_the_contract(bags, 1e6));
    bags[0][0][0] = 1e30;
    CHECK(meets_the_contract(bags, 1));

    Cohort copies(3, points(20, 2));
    for (auto &row : copies[2]) row[0] += 1e-6;
    const Bags x = context.bags(copies), copy = context.bags(copies);
    const Numbers roots = context.distances(unit, x, copy).values();
    CHECK(all_finite(roots) && *std::max_element(roots.begin(), roots.end()) < 2e-3);
    CHECK(same(context.gram(unit, x), context.gram(unit, x, copy), 4e-6));
    for (const char *inner : {"laplacian(1)", "matern32(1)", "energy"}) {
        const auto result = context.entropy_loss_and_gradient(Kernel::parse(inner), unit, x, {{"logdet", 0.1}});
        CHECK(std::isfinite(result.loss) && all_finite(result.gradient.values()));
    }
    const Bags zeros = context.bags(Cohort{{{0, 0}, {0, 0}}, {{0, 0}, {1, 2}}});
    const Encoder encoder = context.fit_encoder(zeros, {{"steps", 2}, {"transform", "none"}, {"hidden", {}}});
    CHECK(all_finite(encoder.describe().numbers("loss")));
    CHECK(all_finite(context.encode(encoder, zeros).points().values()));

    Cohort mostly_same = around({0, 1});
    for (auto &bag : mostly_same) {
        bag.resize(40, {0, 0});
        for (auto &row : bag) row.push_back(7);
    }
    CHECK(context.fit_kernel(context.bags(mostly_same)).describe().number("bandwidth") > 0.1);
    THROWS(DK_ERROR_DATA, "identical", context.fit_kernel(context.bags(Cohort(2, Rows(3, {1, 2})))));
}

void refusals(const std::filesystem::path &folder) {
    THROWS(DK_ERROR_DATA, "weight at bag 0, row 1", context.bags(Rows{{0, 1}}, {}, {{1, -1}}));
    THROWS(DK_ERROR_DATA, "are zero", context.bags(Rows{{0, 1}}, {}, {{0, 0}}));
    THROWS(DK_ERROR_ARGUMENT, "offsets fall", context.bags_by_offsets(points(3, 1), {0, 2, 1, 3}));
    THROWS(DK_ERROR_DEVICE, "cannot run", (Context{{"instruction_set", "avx2"}}, Context{{"instruction_set", "neon"}}));

    auto bytes = context.fit_model(context.bags(around({0, 3, 0, 3})), {0, 1, 0, 1}).to_bytes();
    bytes[bytes.size() - 9] ^= std::byte{1};
    THROWS(DK_ERROR_FORMAT, "checksum", Model::from_bytes(bytes.data(), bytes.size()));
    std::string newer(reinterpret_cast<const char *>(bytes.data()), bytes.size());
    newer[newer.find(':', newer.find("version")) + 1] = '9';
    const auto path = folder / "faults.safetensors";
    std::ofstream(path, std::ios::binary) << newer;
    THROWS(DK_ERROR_FORMAT, "version 9", Model::load(path));
    std::filesystem::remove(path);
}

// A long table of six bags with their rows interleaved. Its columns are chosen from a, b, other and y, the class.
struct Table {
    Cohort bags = around({0, 3, 0, 3, 0, 3});
    Names ids{"Zoë", "患者", "3", "d", "e", "f"};

    Bags with(const Names &features, bool reversed = false) const {
        Rows rows;
        Names row_ids;
        for (std::size_t index = 0; index < 48; ++index) {
            const std::size_t bag = index % 6, point = reversed ? 7 - index / 6 : index / 6;
            row_ids.push_back(ids[bag]);
            rows.emplace_back();
            for (const auto &name : features)
                rows.back().push_back(name == "y" ? double(bag % 2) : bags[bag][point][name == "a" ? 0 : 1]);
        }
        return context.bags_by_id(rows, row_ids, {{"feature_names", features}});
    }
};

Labels with_ids(Labels labels, const Names &ids) {
    labels.set_ids(ids);
    return labels;
}

void tables() {
    const Table table;
    const Bags x = table.with({"a", "b"});
    const Labels y = with_ids({0, 1, 0, 1, 0, 1}, table.ids);
    const Model model = context.fit_model(x, y);
    const Matrix expected = context.predict(model, x, prob);
    CHECK(same(context.predict(model, table.with({"b", "other", "a"}), prob), expected, 0));
    THROWS(DK_ERROR_DATA, "\"b\"", context.predict(model, table.with({"a"})));
    CHECK(near(context.predict(model, context.subset(x, {3}), prob)(0, 1), expected(3, 1), 1e-4));

    const auto agrees = [&](const Bags &bags, const Labels &labels) {
        return same(context.predict(context.fit_model(bags, labels), x, prob), expected, 1e-3);
    };
    const Names backwards(table.ids.rbegin(), table.ids.rend());
    CHECK(agrees(x, with_ids({"yes", "no", "yes", "no", "yes", "no"}, backwards)));
    CHECK(agrees(x, with_ids(std::vector<bool>{false, true, false, true, false, true}, table.ids)));
    CHECK(agrees(table.with({"a", "b"}, true), y));

    THROWS(DK_ERROR_DATA, "no label: \"Zoë\"",
           context.fit_model(x, with_ids({1, 0, 1, 0, 1}, Names(backwards.begin(), backwards.end() - 1))));
    THROWS(DK_ERROR_DATA, "varies within bag \"d\"",
           context.fit_model(x, with_ids({0, 1, 0, 1, 0, 1, 0}, {"Zoë", "患者", "3", "d", "e", "f", "d"})));
    THROWS(DK_ERROR_DATA, "needs its bag's id", context.fit_model(x, {0, 1, 0, 1, 0, 1}));
    THROWS(DK_ERROR_DATA, "\"y\" is the outcome itself", context.fit_model(table.with({"a", "y"}), y));
}

void few_and_lopsided_classes() {
    Numbers steps(13);
    std::generate(steps.begin(), steps.end(), [step = -1]() mutable { return 0.25 * ++step; });
    const Bags between = context.bags(around(steps));
    for (const std::size_t common : {3U, 47U}) {
        Numbers centres(common, 0.0);
        centres.resize(common + 3, 3.0);
        const Model model = context.fit_model(context.bags(around(centres)), centres, {{"task", "classify"}});
        const Matrix chances = context.predict(model, between, prob), scores = context.predict(model, between, score);
        const Names classes = context.classify(model, between);
        bool consistent = classes.front() == "0" && classes.back() == "3";
        for (std::size_t i = 0; i < steps.size(); ++i) {
            consistent &= (chances(i, 1) > 0.5) == (classes[i] == "3");
            for (std::size_t j = 0; j < steps.size(); ++j)
                consistent &= scores(i, 1) <= scores(j, 1) || chances(i, 1) >= chances(j, 1);
        }
        CHECK(consistent);
    }
    const Bags four = context.bags(around({0, 1, 2, 3}));
    THROWS(DK_ERROR_DATA, "have one: \"b\"", context.fit_model(four, {"a", "a", "a", "b"}));
    THROWS(DK_ERROR_DATA, "two classes", context.fit_model(four, {"a", "a", "a", "a"}));
}

void kernel_matrices() {
    const Numbers outcomes{0.1, 1, 2, 3, 0.1};
    const Bags twins = context.subset(context.bags(around({0, 1, 2, 3})), {0, 1, 2, 3, 0});
    Matrix gram = context.gram(unit, twins);
    const Model exact = context.fit_model(context.precomputed(gram), outcomes, {{"penalty", 0}});
    CHECK(exact.describe().number("penalty") > 0 && near(exact.fitted()(1, 0), 1, 1e-3));
    THROWS(DK_ERROR_ARGUMENT, "5 x 4", context.fit_model(context.precomputed(points(5, 4)), outcomes));
    for (std::size_t bag = 0; bag < 5; ++bag) gram(bag, bag) -= 0.02;
    CHECK(context.fit_model(context.precomputed(gram), outcomes).describe().number("repaired") > 0);
}

void bag_size_does_not_leak() {
    double total = 0;
    for (int round = 0; round < 10; ++round) {
        Cohort bags;
        std::vector<bool> large;
        while (bags.size() < 40) {
            large.push_back(bags.size() % 2 == 0);
            bags.push_back(points(large.back() ? 40 : 10, 3));
        }
        total += context.cross_validate(context.bags(bags), large, {{"share", true}}).numbers("auc")[0];
    }
    CHECK(total / 10 < 0.62);
}

} // namespace

int main(int argc, char **argv) {
    shapes();
    scales_and_duplicates();
    refusals(argc > 1 ? argv[1] : ".");
    tables();
    few_and_lopsided_classes();
    kernel_matrices();
    bag_size_does_not_leak();
    return finish("faults");
}
