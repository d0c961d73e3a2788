// Bags, Grams and models, over the standard containers.
#include "support.hpp"

#include <array>
#include <list>
#include <thread>

using namespace distkern;

struct Bfloat {
    std::uint16_t bits;
};
template <> inline constexpr std::int32_t distkern::dtype<Bfloat> = DK_BF16;

template <class... T>
constexpr bool move_only = ((std::is_nothrow_move_constructible_v<T> && std::is_nothrow_move_assignable_v<T> &&
                             !std::is_copy_constructible_v<T>)&&...);
static_assert(move_only<Context, Bags, Kernel, Labels, Comparison, Landmarks, Encoder, Model, Report>);
static_assert(!std::is_convertible_v<Numbers, detail::List<std::size_t>>, "positions are never rounded");

namespace {

const Context context{{"threads", 2}, {"device", "cpu"}};
const Options exact{{"precision", "double"}};
const Kernel unit = Kernel::gaussian(1);
const Numbers flat{0, 1, 2, 3, 4, 5};

double naive(const Rows &first, const Rows &second, double bandwidth = 1) {
    double sum = 0;
    for (const auto &x : first) {
        for (const auto &y : second)
            sum += std::exp(-std::pow(std::hypot(x[0] - y[0], x[1] - y[1]) / bandwidth, 2) / 2);
    }
    return sum / static_cast<double>(first.size() * second.size());
}

bool is_flat(const Bags &bags) { return bags.dim() == 2 && bags.points().values() == flat; }
bool is_flat(const View &view) { return is_flat(context.bags_by_offsets(view, {0, 1, 3})); }

void views() {
    const float columns[] = {0, 2, 4, 1, 3, 5};
    const double backwards[] = {5, 4, 3, 2, 1, 0};
    const Bfloat halves[] = {{0}, {0x3f80}, {0x4000}, {0x4040}, {0x4080}, {0x40a0}};
    CHECK(is_flat({flat, 3, 2}) && View(flat, 3, 2).get()->data == flat.data());
    CHECK(is_flat(View(columns, 2, 3).transposed()) && View(columns).get()->dtype == DK_F32);
    CHECK(is_flat({backwards + 5, 3, 2, -2, -1}));
    CHECK(is_flat({halves, 3, 2}));
    CHECK(is_flat({std::list<int>{0, 1, 2, 3, 4, 5}, 3, 2}));
    CHECK(is_flat(Rows{{0, 1}, {2, 3}, {4, 5}}));
    CHECK(is_flat(std::vector<std::array<float, 2>>{{0, 1}, {2, 3}, {4, 5}}));
    CHECK(is_flat(context.bags({View(flat, 3, 2)}).points()));
    CHECK(is_flat(context.bags(std::vector<Rows>{{{0, 1}}, {{2, 3}, {4, 5}}})));
    CHECK(context.bags(Rows{{0, 1}, {2, 3, 4}}).describe().numbers("sizes") == Numbers{2, 3});

    std::optional<View> original(std::in_place, Numbers(flat), 3, 2);
    const View copy = *original, small = View(std::array<double, 6>{0, 1, 2, 3, 4, 5}, 3, 2);
    original.reset();
    const Numbers reuses_the_memory(6, -1);
    CHECK(is_flat(copy) && is_flat(small));

    THROWS(DK_ERROR_ARGUMENT, "expected 8 values", View(flat, 4, 2));
    THROWS(DK_ERROR_ARGUMENT, "overflows", View(flat, SIZE_MAX / 2 + 4, 2));
    THROWS(DK_ERROR_ARGUMENT, "expected 2 values in every row, not 1", View(Rows{{0, 1}, {2}}));
    THROWS(DK_ERROR_MEMORY, "1099511627776 x 1099511627776", Matrix(1ULL << 40, 1ULL << 40));
}

void making_bags() {
    const View points(flat, 3, 2);
    const Bags named =
        context.bags_by_id(points, {"Zoë", "b", "Zoë"}, {{"feature_names", {"CD4", "CD8"}}}, {{1, 2, 3}});
    const Report about = named.describe();
    CHECK(is_flat(named) && named.size() == 2 && named.point_count() == 3 && about.number("weighted") == 1);
    CHECK(about.texts("names") == Names{"Zoë", "b"} && about.texts("features") == Names{"CD4", "CD8"});
    CHECK(near(context.self_terms(unit, named, exact)(0, 0), (10 + 6 * std::exp(-16)) / 16, 1e-12));
    CHECK(context.bags_by_id(points, std::vector<long>{7, 7, 3}).describe().texts("names") == Names{"7", "3"});
    CHECK(context.subset(named, std::vector<int>{1, 1}).points().values() == Numbers{2, 3, 2, 3});
    const auto bytes = named.to_bytes();
    CHECK(is_flat(Bags::from_bytes(bytes.data(), bytes.size())));

    CHECK(about.names().front() == "bags" && about.contains("dim") && !about.contains("colour"));
    CHECK(about.holds_text("dtype") && !about.holds_text("sizes"));
    THROWS(DK_ERROR_ARGUMENT, "\"dtype\" holds text", about.numbers("dtype"));
    THROWS(DK_ERROR_ARGUMENT, "expected 1 value", about.text("names"));
    THROWS(DK_ERROR_ARGUMENT, "no entry \"colour\"", about.number("colour"));

    THROWS(DK_ERROR_ARGUMENT, "expected 3 ids", context.bags_by_id(points, {"a", "b"}));
    THROWS(DK_ERROR_ARGUMENT, "expected 3 weights", context.bags({points}, {}, Numbers{}));
    THROWS(DK_ERROR_ARGUMENT, "NUL", context.bags_by_id(points, Names{"a", "a", {'a', '\0', 'b'}}));
    THROWS(DK_ERROR_DATA, "row 1 is missing", context.bags_by_id(points, std::vector<const char *>{"a", nullptr, "a"}));
    THROWS(DK_ERROR_DATA, "too large", context.bags_by_id(points, std::vector<std::int64_t>{1, 1, (1LL << 53) + 1}));
    THROWS(DK_ERROR_ARGUMENT, "no offsets", context.bags_by_offsets(points, {}));
    THROWS(DK_ERROR_DATA, "bag 1 is empty", context.bags(std::vector<Rows>{{{0, 1}}, {}}));
    THROWS(DK_ERROR_DATA, "bag 0, row 1, column 0", context.bags(Rows{{0, NAN}}));
}

void grams() {
    const auto left = cohort(3, 1), right = cohort(2, 2);
    const Bags a = context.bags(left), b = context.bags(right);
    const auto own = context.gram(unit, a, {}), cross = context.gram(unit, a, b, {{"precision", "double"}});
    CHECK(own.rows() == 3 && own.cols() == 3 && near(own(2, 1), naive(left[2], left[1]), 2e-6));
    CHECK(cross.rows() == 3 && cross.cols() == 2 && near(cross(2, 1), naive(left[2], right[1]), 1e-12));
    CHECK(cross.report.text("precision") == "double" && cross.report.number("threads") == 2);
    Matrix mine(3, 2);
    CHECK(context.gram_into(mine, unit, a, b, exact).text("device") == "cpu" && mine.values() == cross.values());
    THROWS(DK_ERROR_ARGUMENT, "must be 3 x 3", context.gram_into(mine, unit, a, a));

    std::vector<Kernel> kernels;
    kernels.push_back(Kernel::gaussian(2));
    kernels.push_back(context.fit_kernel(a));
    const auto several = context.grams(kernels, a, b, exact);
    CHECK(several.size() == 2 && near(several[0](0, 1), naive(left[0], right[1], 2), 1e-12));
    CHECK(near(several[1](0, 1), naive(left[0], right[1], kernels[1].describe().number("bandwidth")), 1e-12));

    const auto squared = [](const Rows &x, const Rows &y) { return naive(x, x) + naive(y, y) - 2 * naive(x, y); };
    CHECK(near(context.distances(unit, a, exact)(0, 1), std::sqrt(squared(left[0], left[1])), 1e-10));
    CHECK(near(context.distances(unit, a, b, {{"squared", true}})(2, 1), squared(left[2], right[1]), 1e-5));
}

void kernel_families() {
    const Bags two = context.bags(Rows{{1}, {3}});
    const Kernel mixed = 0.5 * Kernel::gaussian(2) + Kernel::parse("linear");
    const auto several = context.grams({mixed, Kernel::sum({unit, unit}, {{1, 2}})}, two, two, exact);
    CHECK(near(several[0](0, 1), 0.5 * std::exp(-0.5) + 3, 1e-11) && near(several[1](0, 1), 3 * std::exp(-2), 1e-11));
    CHECK(Kernel::parse(mixed.notation()).describe().texts("family") == Names{"gaussian", "linear"});
    CHECK(context.fit_kernel(two, {{"kernel", Kernel::parse("cauchy")}}).describe().text("family") == "cauchy");
    THROWS(DK_ERROR_ARGUMENT, "expected 2 weights", Kernel::sum({unit, unit}, Numbers{1}));
    THROWS(DK_ERROR_ARGUMENT, "gausian", Kernel::parse("gausian"));
}

void counts() {
    // Shares of (1/4, 3/4, 0) and (0, 1/2, 1/2), over items at 0, 1 and 3.
    const Rows dense{{1, 3, 0}, {0, 2, 2}};
    const ItemSpace line = ItemSpace::from_coordinates(Numbers{0, 1, 3});
    const double expected = (std::exp(-0.5) + std::exp(-4.5) + 3 + 3 * std::exp(-2)) / 8;
    const auto is_expected = [&](const Bags &bags) {
        return near(context.gram(unit, bags, exact)(0, 1), expected, 1e-12);
    };
    CHECK(is_expected(context.count_bags(dense, {}, line)));
    CHECK(is_expected(context.count_bags(DK_SPARSE_CSR, 2, 3, {0, 2, 4}, {0, 1, 1, 2}, {{1, 3, 2, 2}}, {}, line)));
    CHECK(is_expected(context.count_bags(DK_SPARSE_CSC, 2, 3, {0, 0, 1, 1}, {0, 1, 3, 4}, {{1, 3, 2, 2}}, {}, line)));
    CHECK(is_expected(
        context.count_bags(DK_SPARSE_TRIPLETS, 2, 3, {0, 0, 0, 0, 1, 1}, {0, 1, 1, 1, 1, 2}, {}, {}, line)));
    CHECK(is_expected(context.count_bags_by_id(std::vector<int>{7, 7, 8, 8}, {"b", "a", "b", "c"}, {{3, 1, 2, 2}},
                                               {{"item_names", {"a", "b", "c"}}}, line)));
    const Bags doubled = context.count_bags(dense, {}, ItemSpace::from_kernel(Rows{{2, 0, 0}, {0, 2, 0}, {0, 0, 2}}));
    CHECK(near(context.gram(context.fit_kernel(doubled), doubled, exact)(0, 1), 0.75, 1e-12));
    CHECK(context.count_bags(dense).describe().number("items") == 3);
    THROWS(DK_ERROR_ARGUMENT, "expected 3 values in bags", context.count_bags(DK_SPARSE_CSR, 2, 3, {0, 1}, {0}));
    THROWS(DK_ERROR_ARGUMENT, "expected 2 ids", context.count_bags_by_id({"p", "q"}, {"a"}));
}

// A central difference in the second feature of the first point of the second bag, which is row 5.
template <class Function> double slope(std::vector<Rows> bags, Function function) {
    bags[1][0][1] += 1e-5;
    const double above = function(context.bags(bags));
    bags[1][0][1] -= 2e-5;
    return (above - function(context.bags(bags))) / 2e-5;
}

void gradients() {
    const auto left = cohort(2, 1), right = cohort(3, 2);
    const Bags a = context.bags(left), b = context.bags(right);
    CHECK(near(context.gram_backward(unit, a, Rows{{0, 1}, {0, 0}}, exact)(5, 1),
               slope(left, [](const Bags &moved) { return context.gram(unit, moved, exact)(0, 1); }), 1e-8));
    const auto both = context.gram_backward(unit, a, b, Rows{{0, 0, 0}, {0, 1, 0}}, exact);
    CHECK(near(both.a(5, 1), slope(left, [&](const Bags &moved) { return context.gram(unit, moved, b, exact)(1, 1); }),
               1e-8));
    CHECK(near(both.b(5, 1), slope(right, [&](const Bags &moved) { return context.gram(unit, a, moved, exact)(1, 1); }),
               1e-8));

    const Kernel outer = Kernel::gaussian(0.5);
    const auto loss_of = [&](const Bags &moved) { return context.entropy_loss(unit, outer, moved, exact).loss; };
    const auto result = context.entropy_loss_and_gradient(unit, outer, b, exact);
    CHECK(result.loss == loss_of(b) && result.report.number("entropy") > 0);
    CHECK(near(result.gradient(5, 1), slope(right, loss_of), 1e-8));
    const Report spread = context.diagnostics(unit, outer, b, {{"orders", 2}, {"precision", "double"}});
    CHECK(near(spread.number("entropy"), result.report.number("entropy"), 1e-10));
}

void learning(const std::filesystem::path &folder) {
    const Bags train = context.bags(cohort(6, 1)), test = context.bags(cohort(2, 2));
    const Names classes{"well", "ill", "well", "ill", "well", "ill"};
    const Encoder encoder =
        context.fit_encoder(train, {{"steps", 3}, {"hidden", {8, 4}}, {"outputs", 3U}, {"seed", 0}});
    CHECK(encoder.describe().numbers("hidden") == Numbers{8, 4} && encoder.describe().numbers("loss").size() == 3);
    CHECK(context.fit_encoder(train, {{"steps", 0}, {"hidden", {}}}).describe().numbers("hidden").empty());
    CHECK(context.encode(encoder, test).dim() == 3 && encoder.kernel().describe().text("family") == "gaussian");

    const Model model = context.fit_model(train, classes, encoder, {{"cost", {0.5, 1, 8}}});
    const Options prob{{"type", "prob"}};
    const Matrix expected = context.predict(model, test, prob);
    CHECK(model.classes() == Names{"ill", "well"} && context.classify(model, test) == Names{"well", "ill"});
    CHECK(expected.cols() == 2 && expected(1, 0) > 0.5 && model.fitted().values() == Numbers{1, 0, 1, 0, 1, 0});
    THROWS(DK_ERROR_OPTION, "use predict", context.classify(model, test, prob));

    const auto path = folder / "binding.safetensors";
    const auto model_bytes = model.to_bytes(), encoder_bytes = encoder.to_bytes();
    model.save(path);
    CHECK(context.predict(Model::load(path), test, prob).values() == expected.values());
    CHECK(Model::from_bytes(model_bytes.data(), model_bytes.size()).encoder().to_bytes() == encoder_bytes);
    THROWS(DK_ERROR_FORMAT, "cut short", Model::from_bytes(model_bytes.data(), 20));
    Encoder::from_bytes(encoder_bytes.data(), encoder_bytes.size()).save(path);
    CHECK(Encoder::load(path).to_bytes() == encoder_bytes);
    std::filesystem::remove(path);
    THROWS(DK_ERROR_IO, "binding.safetensors", Model::load(path));
}

void kinds_of_labels() {
    const Bags train = context.bags(cohort(4, 1), {{"bag_names", Names{"10", "11", "12", "100000"}}});
    CHECK(context.fit_model(train, std::vector<bool>{true, false, true, false}).classes() == Names{"false", "true"});
    CHECK(context.fit_model(train, {3, 7, 3, 7}, {{"task", "classify"}}).classes() == Names{"3", "7"});

    Labels outcomes = Rows{{4, 40}, {3, 30}, {2, 20}, {1, 10}};
    outcomes.set_ids(Numbers{1e5, 12, 11, 10});
    outcomes.set_output_names({"age", "weight"});
    const Model regression = context.fit_model(train, outcomes, {});
    CHECK(regression.describe().numbers("observed") == Numbers{1, 10, 2, 20, 3, 30, 4, 40});
    CHECK(regression.describe().texts("output_names") == Names{"age", "weight"} && regression.fitted().cols() == 2);
    THROWS(DK_ERROR_ARGUMENT, "classes", context.classify(regression, train));

    Labels grouped{"a", "b", "a", "b"};
    grouped.set_groups({"p", "q", "p", "r"});
    THROWS(DK_ERROR_DATA, "at least two groups", context.fit_model(train, grouped));
}

void options_and_ownership() {
    CHECK(Context().describe().number("threads") >= 1 && abi_version() == DK_ABI_VERSION && !version().empty());
    Options options{{"threads", 1}};
    options.set({"threads", std::size_t{3}});
    CHECK(Context(options).describe().number("threads") == 3);
    Bags bags = Context({{"threads", 1}}).bags(cohort(2, 1));
    THROWS(DK_ERROR_OPTION, "\"treads\"", Context{{"treads", 1}});
    THROWS(DK_ERROR_OPTION, "gram does not use", context.gram(unit, bags, options));

    Bags owner = std::move(bags);
    THROWS(DK_ERROR_ARGUMENT, "moved from", context.gram(unit, owner, bags));
    bags = Bags(owner.release());
    CHECK(dk_bags_count(bags.get()) == 2);
}

struct Interrupt {
    int code;
};

template <class Call> int code_thrown_by(Call call) {
    try {
        call();
    } catch (const Interrupt &interrupt) {
        return interrupt.code;
    }
    return 0;
}

void callbacks() {
    const Bags bags = context.bags(cohort(4, 1));
    Options endless{{"steps", 1e7}};
    endless.on_progress = [](std::string_view stage, double fraction) {
        return stage != "fit_encoder" || fraction == 0;
    };
    THROWS(DK_ERROR_CANCELLED, "cancelled", context.fit_encoder(bags, endless));

    // Two threads share the options, and each must get its own exception.
    static thread_local int own_code;
    endless.on_progress = [](std::string_view, double fraction) {
        return fraction == 0 ? true : throw Interrupt{own_code};
    };
    const auto interrupted = [&](int code) {
        own_code = code;
        return code_thrown_by([&] { context.fit_encoder(bags, endless); });
    };
    int there = 0;
    std::thread other([&] { there = interrupted(1); });
    const int here = interrupted(2);
    other.join();
    CHECK(there == 1 && here == 2);

    const std::vector<Rows> batched{{{0.1, 7}, {0.2, 7}}, {{0.3, 9}, {0.4, 9}}};
    Options dropping{{"bag_level_features", "drop"}};
    Names warnings;
    dropping.on_warning = [&](std::string_view message) { warnings.emplace_back(message); };
    CHECK(context.bags(batched, dropping).dim() == 1 && warnings.size() == 1);
    dropping.on_warning = [](std::string_view) { throw Interrupt{3}; };
    CHECK(code_thrown_by([&] { context.bags(batched, dropping); }) == 3);
    CHECK(context.bags(cohort(2, 1), dropping).dim() == 2);
}

} // namespace

int main(int argc, char **argv) {
    views();
    making_bags();
    grams();
    kernel_families();
    counts();
    gradients();
    learning(argc > 1 ? argv[1] : ".");
    kinds_of_labels();
    options_and_ownership();
    callbacks();
    return finish("binding");
}
