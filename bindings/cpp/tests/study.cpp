// A cohort study: kinds of outcome, confounders, assessment, populations, outliers, and data as it is held.
#include "support.hpp"

using namespace distkern;

namespace {

constexpr std::size_t count = 24, size = 60;

// The value of `shift(bag, point)` is added to the first of two features.
template <class Shift> std::vector<Rows> drawn(unsigned seed, Shift shift) {
    std::mt19937 random(seed);
    const auto draw = [&] { return static_cast<double>(random()) / 4294967296.0; };
    std::vector<Rows> bags(count);
    for (std::size_t bag = 0; bag < count; ++bag)
        for (std::size_t point = 0; point < size; ++point)
            bags[bag].push_back({static_cast<double>(shift(bag, point)) + draw(), draw()});
    return bags;
}

template <class Label> auto each_bag(Label label) {
    std::vector<decltype(label(count))> labels;
    for (std::size_t bag = 0; bag < count; ++bag) labels.push_back(label(bag));
    return labels;
}

const auto is_odd = [](std::size_t bag, std::size_t = 0) { return bag % 2 == 1; };

void survival(const Context &context) {
    const auto severity = [](std::size_t bag, std::size_t) { return 0.05 * static_cast<double>(bag); };
    const Bags train = context.bags(drawn(1, severity)), test = context.bags(drawn(2, severity));
    const auto times = each_bag([](std::size_t bag) { return 100 - 4 * bag + 5 * (bag % 2); });
    const auto events = each_bag([](std::size_t bag) { return bag % 5 != 0; });
    const Labels labels = Labels::survival(times, events);
    const Model model = context.fit_model(train, labels);
    const Matrix risk = context.predict(model, test);
    const Matrix curves = context.predict(model, test, {{"type", "survival"}, {"times", {30, 60}}});
    CHECK(curves.cols() == 2 && curves(12, 0) > curves(12, 1));
    CHECK(near(std::log(curves(9, 1)) / std::log(curves(12, 1)), risk(9, 0) / risk(12, 0), 1e-6));
    CHECK(model.fitted({{"type", "survival"}}).cols() == model.describe().numbers("times").size());
    CHECK(context.explain(model, test).cols() == 1);

    double pairs = 0, agreeing = 0;
    for (std::size_t first = 0; first < count; ++first)
        for (std::size_t later = 0; later < count; ++later) {
            if (!events[first] || times[first] >= times[later]) continue;
            pairs += 1;
            agreeing += risk(first, 0) > risk(later, 0);
        }
    CHECK(near(context.assess(model, test, labels).numbers("concordance")[0], agreeing / pairs, 1e-12));
    CHECK(context.cross_validate(train, labels, {{"folds", 2}}).numbers("concordance")[0] > 0.8);
    THROWS(DK_ERROR_ARGUMENT, "one for each time", Labels::survival({1, 2}, {1}));
}

void classes(const Context &context) {
    const Names order{"none", "mild", "bad"};
    const auto grade = [](std::size_t bag, std::size_t) { return bag % 3; };
    const Bags train = context.bags(drawn(3, grade)), test = context.bags(drawn(4, grade));
    Names stages = each_bag([&](std::size_t bag) { return order[bag % 3]; });
    Labels ordered = stages;
    ordered.set_order({"none", "mild", "bad"});
    const Model model = context.fit_model(train, ordered);
    CHECK(model.classes() == order && model.describe().contains("ordered"));
    CHECK(context.classify(model, test) == stages);
    const Report scored = context.assess(model, test, stages);
    CHECK(scored.numbers("accuracy")[0] == 1 && scored.numbers("brier")[0] < 0.1);
    CHECK(scored.array("calibration").shape[0].labels == order);
    THROWS(DK_ERROR_ARGUMENT, "fitted to bags", context.assess(model, context.precomputed(Matrix(count, 2)), stages));

    const auto flags = each_bag([](std::size_t bag) { return std::vector<bool>{bag % 3 == 0, bag % 3 == 2}; });
    const Model several = context.fit_model(train, flags);
    CHECK(several.describe().text("task") == "multilabel");
    CHECK(context.predict(several, context.subset(test, {0, 1, 2})).values() == Numbers{1, 0, 0, 0, 0, 1});

    stages[4] = "";
    std::string warned;
    Options options;
    options.on_warning = [&](std::string_view message) { warned = message; };
    const Report facts = context.fit_model(train, stages, options).describe();
    CHECK(facts.number("left_out") == 4 && facts.count("bags") == count - 1);
    CHECK(warned.find("left out") != warned.npos);
}

void confounders(const Context &context) {
    const Bags bags = context.bags(drawn(5, is_odd));
    const Labels labels = each_bag([](std::size_t bag) { return is_odd(bag) != (bag < 4); });
    const Bags adjusted = context.with_confounder(bags, "batch", each_bag(is_odd));
    const Report test = context.test_groups(adjusted, labels);
    CHECK(context.test_groups(bags, labels).number("p_value") < 0.01 && test.number("p_value") > 0.01);
    const Array terms = test.array("terms");
    CHECK(terms.shape[0].labels == Names{"batch", "labels", "residual", "total"});
    CHECK(terms.shape[1].labels[2] == "r_squared" && near(terms(0, 2), terms(0, 1) / terms(3, 1), 1e-12));
    const Model model = context.fit_model(adjusted, labels);
    CHECK(model.describe().text("confounders") == "batch" && context.predict(model, bags).rows() == count);
    const auto kernel = context.precomputed(context.gram(Kernel::gaussian(1), bags));
    CHECK(context.test_groups(context.with_confounder(kernel, "batch", each_bag(is_odd)), labels).text("covariates") ==
          "batch");

    const Report importance = context.feature_importance(context.fit_model(bags, labels), bags);
    const Array intervals = importance.array("importance_interval");
    CHECK(intervals(0, 0) == importance.numbers("importance")[0] && intervals(0, 1) <= intervals(0, 2));
}

void populations(const Context &context, const std::filesystem::path &folder) {
    const auto is_rare = [](std::size_t bag, std::size_t point) { return point < (is_odd(bag) ? 20 : 4) + bag % 3; };
    const Bags bags = context.bags(drawn(6, [&](auto bag, auto point) { return 5 * is_rare(bag, point); }));
    Names types;
    for (std::size_t row = 0; row < count * size; ++row) types.push_back(is_rare(row / size, row % size) ? "rare" : "");
    const Populations found = context.find_populations(bags, each_bag(is_odd), {}, types);
    const Report facts = found.describe();
    CHECK(found.size() >= 1 && found.names().size() == found.size() && facts.text("type") == "rare");
    CHECK(near(std::abs(facts.array("effect")(0, 0)), 16.0 / size, 0.02));

    const Matrix assigned = context.predict(found, bags), shares = context.shares(found, bags);
    const auto first_bag = assigned.values().begin();
    CHECK(near(shares(0, 0), static_cast<double>(std::count(first_bag, first_bag + size, 0.0)) / size, 1e-12));
    CHECK(shares.values() == facts.numbers("shares"));

    found.save(folder / "study.safetensors");
    const auto loaded = Populations::load(folder / "study.safetensors");
    CHECK(context.shares(loaded, bags).values() == shares.values() && !loaded.describe().contains("shares"));
    const auto bytes = found.to_bytes();
    CHECK(Populations::from_bytes(bytes.data(), bytes.size()).describe().numbers("shares") == shares.values());

    const Bags noise = context.bags(drawn(7, [](auto, auto) { return 0; }));
    const Populations none = context.find_populations(noise, each_bag(is_odd));
    CHECK(none.names().empty() && context.shares(none, noise).cols() == 0);
    CHECK(std::isnan(context.predict(none, noise)(0, 0)));

    const auto spoilt = drawn(8, [](auto bag, auto) { return bag == 5; });
    const Report checked = context.outliers(context.bags(spoilt, {{"feature_names", {"a", "b"}}}));
    CHECK(checked.numbers("flagged") == each_bag([](std::size_t bag) { return bag == 5 ? 1.0 : 0.0; }));
    CHECK(checked.texts("reason")[5].find("a high") == 0);
}

void held_data(const Context &context) {
    TextLevels levels;
    const Rows cells{{0.5, levels.code("T")}, {1.5, levels.code("B")}, {2.5, levels.code("")}, {3.5, levels.code("T")}};
    Options reading{{"feature_names", {"CD3", "type"}}, {"text_features", "type"}, {"text_levels", levels.texts()}};
    THROWS(DK_ERROR_DATA, "drop_points", context.bags_by_offsets(cells, {0, 2, 4}, reading));
    reading.set({"missing", "drop_points"});
    const Bags typed = context.bags_by_offsets(cells, {0, 2, 4}, reading);
    CHECK(typed.describe().texts("features") == Names{"CD3", "type=B", "type=T"});
    CHECK(typed.points().values() == Numbers{0.5, 0, 1, 1.5, 1, 0, 3.5, 0, 1});

    const auto tubes = [&](unsigned seed) {
        return context.join_panels({{"noise", context.bags(drawn(seed, [](auto, auto) { return 0; }))},
                                    {"signal", context.bags(drawn(seed + 1, is_odd))}});
    };
    const Bags train = tubes(9);
    CHECK(train.panel("signal").points().values() == context.bags(drawn(10, is_odd)).points().values());
    const Model model = context.fit_model(train, each_bag(is_odd));
    CHECK(context.assess(model, tubes(11), each_bag(is_odd)).numbers("accuracy")[0] == 1);
    CHECK(context.explain(model, train.panel("signal")).rows() == count * size);
    THROWS(DK_ERROR_DATA, "panel", context.join_panels({{"all", train.panel("noise")}, {"two", typed}}));
}

} // namespace

int main(int, char **arguments) {
    const Context context;
    survival(context);
    classes(context);
    confounders(context);
    populations(context, arguments[1]);
    held_data(context);
    return finish("study");
}
