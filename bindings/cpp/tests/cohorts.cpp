// Cohorts that invite a confident wrong answer. The library's own tests cover the statistics at length.
#include "support.hpp"

#include <algorithm>
#include <fstream>
#include <numeric>

using namespace distkern;

namespace {

const Context context{{"threads", 2}, {"device", "cpu"}};
std::mt19937 generator;

using Cohort = std::vector<Rows>;

// The standard distributions differ between libraries, so the draws are made here.
double uniform() { return (static_cast<double>(generator()) + 0.5) / 4294967296.0; }
double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(6.283185307179586 * uniform());
}

// make(0), make(1) and so on.
template <class Make> auto each(std::size_t count, Make make) {
    std::vector<decltype(make(count))> made;
    while (made.size() < count) made.push_back(make(made.size()));
    return made;
}

Rows cloud(std::size_t size, double across, double up = 0) {
    return each(size, [&](auto) { return Numbers{across + normal(), up + normal()}; });
}

Cohort clouds(const Numbers &centres, std::size_t size = 20) {
    return each(centres.size(), [&](auto bag) { return cloud(size, centres[bag], centres[bag]); });
}

Numbers alternating(std::size_t count) { return each(count, [](auto bag) { return double(bag % 2); }); }
double mean(const Numbers &all) { return std::accumulate(all.begin(), all.end(), 0.0) / double(all.size()); }
bool says(const std::string &text, const char *part) { return text.find(part) != std::string::npos; }

Options warning_into(std::string &heard) {
    Options options;
    options.on_warning = [&heard](std::string_view message) { heard = message; };
    return options;
}

const Numbers ill = alternating(40);

void causes_rank_first() {
    const Bags x = context.bags(each(40, [](auto bag) {
        return each(60, [&](auto point) { return cloud(1, point < 6 ? 5 * ill[bag] : 0)[0]; });
    }));
    const Matrix scores = context.explain(context.fit_model(x, ill), x);
    const Numbers areas = each(20, [&](auto index) {
        const std::size_t first = 60 * (2 * index + 1);
        return mean(each(6 * 54, [&](auto pair) -> double {
            return scores(first + pair % 6, 1) > scores(first + 6 + pair / 6, 1);
        }));
    });
    CHECK(*std::min_element(areas.begin(), areas.end()) >= 0.9);
}

void rare_and_many_classes() {
    const Numbers centres = each(500, [](auto bag) { return bag < 5 ? 4.0 : 0.0; });
    const Model rare =
        context.fit_model(context.bags(clouds(centres, 5)), centres, {{"task", "classify"}, {"landmark_bags", 50}});
    CHECK(mean(context.predict(rare, context.bags(clouds(Numbers(20, 4), 5))).values()) >= 0.9);

    const Names labels = each(150, [](auto bag) { return std::to_string(bag % 50); });
    const auto on_grid = [](auto bag) { return cloud(10, double(bag % 50 % 7 * 4), double(bag % 50 / 7 * 4)); };
    const auto grid = [&] { return context.bags(each(150, on_grid)); };
    const Model many = context.fit_model(grid(), labels);
    const Names predicted = context.classify(many, grid());
    CHECK(mean(each(150, [&](auto bag) -> double { return predicted[bag] == labels[bag]; })) >= 0.95);
}

void one_tiny_bag() {
    Numbers y = each(40, [](auto) { return 2 * uniform() - 1; });
    const Numbers truth(y.begin(), y.begin() + 20);
    Cohort train = clouds(y, 150);
    const Bags test = context.bags(clouds(truth, 150));
    const auto error = [&] {
        const Matrix found = context.predict(context.fit_model(context.bags(train), y), test);
        return std::sqrt(mean(each(20, [&](auto bag) { return std::pow(found(bag, 0) - truth[bag], 2); })));
    };
    const double without = error();
    y.push_back(0.5);
    train.push_back(cloud(2, 0.5, 0.5));
    CHECK(error() < 1.15 * without);
}

void no_signal() {
    const Names labels = each(200, [](auto bag) { return std::string(bag < 18 ? "a" : bag < 74 ? "b" : "c"); });
    const Model model = context.fit_model(context.bags(clouds(Numbers(200), 5)), labels);
    const Matrix chances = context.predict(model, context.bags(clouds(Numbers(100), 5)), {{"type", "prob"}});
    const auto share = [&](std::size_t col) { return mean(each(100, [&](auto bag) { return chances(bag, col); })); };
    CHECK(near(share(0), 0.09, 0.02) && near(share(1), 0.28, 0.02));

    const Numbers areas = each(30, [](auto) {
        const Bags x = context.bags(clouds(Numbers(20), 5));
        return context.cross_validate(x, alternating(20), {{"folds", 20}, {"baselines", false}}).numbers("auc")[0];
    });
    CHECK(near(mean(areas), 0.5, 0.08));

    const Numbers rejections = each(200, [](auto) -> double {
        const Bags x = context.bags(each(30, [](auto bag) { return cloud(bag < 6 ? 5 : 40, 0); }));
        const std::vector<bool> few = each(30, [](auto bag) { return bag < 6; });
        return context.test_groups(x, few, {{"permutations", 99}}).number("p_value") <= 0.05;
    });
    // A rate of 8% gives more than 25 rejections in 200 just one time in a hundred.
    CHECK(std::count(rejections.begin(), rejections.end(), 1.0) <= 25);
}

void depth() {
    const auto reads = [](std::size_t bag) {
        Numbers counts(200);
        for (int read = bag % 2 ? 3000 : 300; read > 0; --read) ++counts[std::size_t(std::pow(201, uniform())) - 1];
        return counts;
    };
    const Cohort tables = each(4, [&](auto) { return each(60, reads); });
    // Each row is scaled to this total, or left as it is.
    for (const double total : {0.0, 1.0, 1e6}) {
        const Numbers areas = each(4, [&](auto index) {
            Rows table = tables[index];
            for (std::size_t bag = 0; total > 0 && bag < 60; ++bag)
                for (double &count : table[bag]) count *= total / (bag % 2 ? 3000 : 300);
            const Bags x = context.count_bags(table);
            return context.cross_validate(x, alternating(60), {{"baselines", false}}).numbers("auc")[0];
        });
        CHECK(mean(areas) < 0.65);
    }
}

void copies_and_groups() {
    std::string heard;
    const Cohort once = clouds(Numbers(20));
    const Bags twice = context.bags(each(40, [&](auto bag) { return once[bag % 20]; }));
    const Numbers fold = context.cross_validate(twice, ill, warning_into(heard)).numbers("fold");
    CHECK(says(heard, "identical") && says(heard, "0 = 20") && std::equal(&fold[0], &fold[20], &fold[20]));
    CHECK(context.test_groups(twice, ill).number("p_value") > 0.05);

    const Numbers mixed = each(34, [](auto bag) { return double(bag < 32 ? bag / 2 % 2 : bag % 2); });
    Labels labels = mixed;
    labels.set_groups(each(34, [](auto bag) { return bag / 2; }));
    CHECK(context.test_groups(context.bags(clouds(mixed)), labels).number("p_value") <= 0.01);
    const Report few = context.test_groups(context.bags(clouds(alternating(6))), alternating(6), warning_into(heard));
    CHECK(few.number("distinct_shuffles") == 20 && says(heard, "only 20 distinct"));
}

void covariates() {
    const Numbers batch = each(60, [](auto bag) { return double(bag / 30); });
    const std::vector<bool> labels = each(60, [](auto bag) { return bag < 5 || (bag >= 30 && bag < 55); });
    const Bags x = context.bags(clouds(batch)), batched = context.with_covariate(x, "batch", batch);
    const Report adjusted = context.test_groups(batched, labels), validation = context.cross_validate(batched, labels);
    CHECK(context.test_groups(x, labels).number("p_value") < 0.01);
    CHECK(adjusted.number("p_value") > 0.05 && adjusted.text("covariates") == "batch");
    // The last row is the last measure, AUC, of the last baseline.
    const Array baselines = validation.array("baselines"), differences = validation.array("differences");
    CHECK(baselines.shape[0].labels == Names{"means", "quantiles", "clusters", "covariates"});
    CHECK(baselines(11, 0) > 0.7 && differences(11, 1) < 0);
    CHECK(near(differences(11, 0), validation.numbers("auc")[0] - baselines(11, 0), 1e-12));
}

void importance() {
    const Bags x = context.bags(each(40, [](auto bag) {
        return each(40, [&](auto) {
            const double shared = normal();
            return Numbers{ill[bag] + normal(), shared + 0.2 * normal(), shared + 0.2 * normal()};
        });
    }));
    const Numbers found = context.feature_importance(context.fit_model(x, ill), x).numbers("importance");
    CHECK(std::max(found[1], found[2]) < 0.2 * found[0]);
}

void far_from_training() {
    const auto aged = [](const Cohort &bags, const Numbers &ages) {
        return context.with_covariate(context.bags(bags, {{"feature_names", {"u", "v"}}}), "age", ages);
    };
    const Cohort train = clouds(ill);
    const Model model = context.fit_model(aged(train, each(40, [](auto bag) { return 20.0 + double(bag); })), ill);
    const Bags ancient = aged({train[0], train[1]}, {30, 999});
    const Matrix novelty = context.predict(model, ancient, {{"type", "novelty"}});
    CHECK(novelty(0, 0) < 1 && novelty(1, 0) > 1);
    std::string heard;
    context.predict(model, ancient, warning_into(heard));
    CHECK(says(heard, "predictions: 1;") && says(heard, "\"age\""));
    context.predict(model, aged({cloud(20, 0, 1000)}, {30}), warning_into(heard));
    CHECK(says(heard, "predictions: 0;") && says(heard, "\"v\""));
    CHECK(context.classify(model, aged(clouds({0, 1}, 60000), {30, 30})) == Names{"0", "1"});
}

void saving(const std::filesystem::path &path) {
    const Names ids = each(40, [](auto bag) { return "patient" + std::to_string(bag); });
    const Bags x = context.bags(clouds(ill), {{"bag_names", ids}});
    const Model model = context.fit_model(x, ill);
    model.save(path);
    const Model loaded = Model::load(path);
    std::ifstream file(path, std::ios::binary);
    CHECK(!says({std::istreambuf_iterator<char>(file), {}}, "patient"));
    CHECK(!loaded.describe().contains("names") && !loaded.describe().contains("observed"));
    CHECK(context.classify(loaded, x) == context.classify(model, x));
    THROWS(DK_ERROR_ARGUMENT, "holds no labels", loaded.fitted());
    const auto bytes = model.to_bytes();
    const Model whole = Model::from_bytes(bytes.data(), bytes.size());
    CHECK(whole.describe().texts("names") == ids && whole.fitted().values() == model.fitted().values());
    std::filesystem::remove(path);
}

} // namespace

int main(int argc, char **argv) {
    unsigned seed = 0;
    for (const auto test : {causes_rank_first, rare_and_many_classes, one_tiny_bag, no_signal, depth, copies_and_groups,
                            covariates, importance, far_from_training}) {
        generator.seed(++seed);
        test();
    }
    saving(std::filesystem::path(argc > 1 ? argv[1] : ".") / "cohorts.safetensors");
    return finish("cohorts");
}
