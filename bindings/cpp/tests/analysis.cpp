// Validation, explanation, the other comparisons, landmarks and table encoders.
#include <array>

#include "support.hpp"

using namespace distkern;

namespace {

const Context context{{"threads", 2}, {"device", "cpu"}};
const Options exact{{"precision", "double"}};
const Kernel unit = Kernel::gaussian(1);
const Bags train = context.bags(cohort(12, 1)), test = context.bags(cohort(2, 2));

template <class T> std::vector<T> alternating(T even, T odd) {
    std::vector<T> values;
    while (values.size() < 12) values.insert(values.end(), {even, odd});
    return values;
}

const Names classes = alternating<std::string>("even", "odd");
const Numbers pairs{0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5}, counting{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};

bool all_near(const Matrix &actual, const Matrix &expected, double tolerance) {
    const auto close = [&](double first, double second) { return near(first, second, tolerance); };
    return std::equal(actual.values().begin(), actual.values().end(), expected.values().begin(),
                      expected.values().end(), close);
}

void validation() {
    Labels labels = classes;
    labels.set_groups(pairs);
    const Report drawn = context.cross_validate(train, labels, {{"folds", 3}, {"repeats", 2}, {"permutations", 9}});
    const Matrix fold = drawn.matrix("fold", 2), held_out = drawn.matrix("predictions", 2 * 12);
    CHECK(drawn.numbers("auc")[0] == 1 && drawn.number("p_value") <= 0.3 && fold(1, 6) == fold(1, 7));
    CHECK(held_out.cols() == 2 && held_out(12, 0) > 0.5 && held_out(13, 1) > 0.5);
    THROWS(DK_ERROR_ARGUMENT, "this many rows", drawn.matrix("fold", 5));

    const Array predictions = drawn.array("predictions"), confusion = drawn.array("confusion");
    CHECK(predictions.shape.size() == 3 && predictions.rows() == 24 && predictions.values() == held_out.values());
    CHECK(predictions.shape[1].name == "bag" && predictions.shape[1].size == 12 && predictions.shape[1].labels.empty());
    CHECK(predictions.shape[2].labels == Names{"even", "odd"} && confusion.values() == Numbers{12, 0, 0, 12});
    CHECK(drawn.array("ranks").rows() == 24 && drawn.array("ranks")(13, 1) > drawn.array("ranks")(12, 1));
    CHECK(drawn.array("auc").cols() == 3 && drawn.array("level").shape.empty() && drawn.count("rounds") == 2);
    THROWS(DK_ERROR_ARGUMENT, "holds text", drawn.array("classes"));
    check_columns({{"one", {"a", "b"}}, {"two", {"b", "a"}}});
    THROWS(DK_ERROR_DATA, "odd", check_columns({{"odd", {"a", "c"}}, {"one", {"a", "b"}}, {"two", {"b", "a"}}}));
    const Report curve = roc_curve({0.9, 0.5, 0.5, 0.1}, {true, true, false, false});
    CHECK(curve.numbers("true_positive_rate") == Numbers{0, 0.5, 1, 1});
    THROWS(DK_ERROR_ARGUMENT, "one for each score", roc_curve({0.9, 0.5}, {true}));

    labels.set_folds(pairs);
    const Encoder encoder = context.fit_encoder(train, {{"steps", 2}});
    CHECK(context.cross_validate(train, labels, encoder).numbers("fold") == pairs);
    labels.set_folds(counting);
    THROWS(DK_ERROR_DATA, "separate the group", context.cross_validate(train, labels, {}));
}

void predictions() {
    const Model classifier = context.fit_model(train, classes);
    const Bags far = context.bags(std::vector<Rows>{{{40, -40}, {41, -40}}});
    CHECK(context.predict(classifier, far, {{"type", "novelty"}})(0, 0) > 1);
    THROWS(DK_ERROR_OPTION, "use predict", context.classify(classifier, far, {{"type", "novelty"}}));
    CHECK(classifier.fitted({{"held_out", true}, {"type", "prob"}})(1, 1) > 0.5);

    const Model regression = context.fit_model(train, alternating(2.0, 5.0));
    const Matrix interval = context.predict(regression, test, {{"type", "interval"}, {"level", 0.8}});
    CHECK(near(interval(1, 0), 5, 1) && interval(1, 1) < interval(1, 0) && interval(1, 0) < interval(1, 2));

    // Two copies of a bag disagree, so their weights decide.
    const Bags twins = context.subset(train, {0, 0, 1, 3});
    Labels outcomes{2.0, 4.0, 9.0, 9.0};
    outcomes.set_weights({1, 999, 500, 500});
    CHECK(near(context.fit_model(twins, outcomes, {{"penalty", 1e-6}}).fitted()(0, 0), 4, 0.05));
    outcomes.set_weights({1, -1, 1, 1});
    THROWS(DK_ERROR_DATA, "weight", context.fit_model(twins, outcomes));
}

void explanations() {
    const Bags aged = context.with_covariate(train, "age", counting);
    const Model model = context.fit_model(aged, counting);
    const Report importance = context.feature_importance(model, aged);
    CHECK(importance.texts("covariates") == Names{"age"});
    CHECK(importance.number("covariate_importance") > importance.numbers("importance")[0]);
    THROWS(DK_ERROR_DATA, "\"age\"", context.predict(model, test));
    CHECK(context.explain(model, aged).cols() == 1);

    const Model classifier = context.fit_model(train, classes);
    const Matrix scores = context.explain(classifier, test);
    double mean = 0;
    for (std::size_t point = 0; point < 5; ++point) mean += scores(point, 1) / 5;
    CHECK(scores.rows() == 11 && near(mean, context.predict(classifier, test, {{"type", "score"}})(0, 1), 1e-4));
}

void first_looks() {
    const Report map = context.map_bags(train, {{"dimensions", 3}, {"distances", true}});
    const Matrix coordinates = map.matrix("coordinates", 12), distances = map.matrix("distances", 12);
    CHECK(coordinates.cols() == 3 && coordinates(0, 0) * coordinates(1, 0) < 0 && distances(0, 2) < distances(0, 1));
    CHECK(context.test_bags(context.subset(train, {10, 11})).number("p_value") < 0.01);
    CHECK(context.test_groups(train, classes, {{"permutations", 99}}).numbers("null").size() == 99);
    THROWS(DK_ERROR_ARGUMENT, "two bags", context.test_bags(train));

    const Encoder encoder = context.fit_encoder(train, {{"steps", 2}});
    CHECK(context.map_bags(train, encoder).numbers("explained") != context.map_bags(train, {}).numbers("explained"));
    CHECK(context.test_bags(test, encoder).number("p_value") < 0.05);
    CHECK(context.test_groups(train, classes, encoder).number("p_value") < 0.05);
}

void kernel_matrices() {
    const Precomputed among = context.precomputed(context.gram(unit, train));
    const Matrix against = context.gram(unit, test, train);
    const Model model = context.fit_model(among, classes);
    CHECK(context.classify(model, context.precomputed(against)) == Names{"even", "odd"});
    CHECK(context.cross_validate(among, classes, {{"folds", 3}}).numbers("accuracy")[0] == 1);
    CHECK(context.test_groups(among, classes).number("p_value") < 0.05 && context.map_bags(among).number("bags") == 12);
    const Model aged = context.fit_model(context.with_covariate(among, "age", counting), classes);
    CHECK(aged.describe().text("covariates") == "age");
    THROWS(DK_ERROR_ARGUMENT, "transposed", context.predict(model, context.precomputed(View(against).transposed())));
    THROWS(DK_ERROR_ARGUMENT, "fitted to bags", context.predict(context.fit_model(train, classes), among));
    THROWS(DK_ERROR_OPTION, "takes no \"method\"", context.fit_model(among, classes, {{"method", "fisher"}}));
}

void other_methods() {
    const Bags a = context.bags(std::vector<Numbers>{{0, 1}, {3, 5}}), b = context.bags(std::vector<Numbers>{{1, 2}});
    const Comparison sliced = context.fit_comparison(a, "sliced_wasserstein1");
    const auto bytes = sliced.to_bytes();
    CHECK(near(context.compare(sliced, a)(0, 1), 3.5, 1e-5) && sliced.describe().number("dim") == 1);
    CHECK(near(context.compare(Comparison::from_bytes(bytes.data(), bytes.size()), a, b)(1, 0), 2.5, 1e-5));
    THROWS(DK_ERROR_ARGUMENT, "hausdorff", context.fit_comparison(a, "euclid"));
    CHECK(context.classify(context.fit_model(train, classes, {{"method", "fisher"}}), test) == Names{"even", "odd"});

    const Report blend = context.fit_model(train, classes, {{"views", {"kernel", "quantiles"}}}).describe();
    const Array shares = blend.array("contributions");
    CHECK(blend.texts("views") == Names{"kernel", "quantiles"} && near(shares(0, 0) + shares(1, 0), 1, 1e-9));
    THROWS(DK_ERROR_OPTION, "no view \"means\"", context.fit_model(train, classes, {{"views", "means"}}));

    Rows outputs;
    for (double value : counting) outputs.push_back({value, -value});
    const Model combined = context.fit_model(train, outputs,
                                             {{"kernel", unit},
                                              {"operator", "combined"},
                                              {"operator_matrix", {1, 1, 1, -1}},
                                              {"outer", {Kernel::gaussian(2), Kernel::parse("linear")}}});
    CHECK(combined.describe().text("kernel") == unit.notation());
    CHECK(combined.describe().texts("outer") == Names{Kernel::gaussian(2).notation(), "linear"});
}

void embeddings(const std::filesystem::path &folder) {
    const Landmarks landmarks = context.fit_landmarks(unit, train, {{"landmarks", 30}});
    const Matrix rows = context.embed(landmarks, test, exact);
    double product = 0;
    for (std::size_t col = 0; col < landmarks.size(); ++col) product += rows(0, col) * rows(1, col);
    CHECK(rows.cols() == 30 && near(product, context.gram(unit, test)(0, 1), 1e-3));
    CHECK(context.gram(unit, test, {{"tolerance", 0.01}}).report.text("route") == "exact");

    const auto path = folder / "landmarks.safetensors";
    const auto bytes = landmarks.to_bytes();
    Landmarks::from_bytes(bytes.data(), bytes.size()).save(path);
    CHECK(context.embed(Landmarks::load(path), test, exact).values() == rows.values());
    std::filesystem::remove(path);

    const Rows points{{0, 1}, {1, 1}, {2, 0}, {0, 0}, {1, 2}};
    const auto embedded = [&](const Bags &bags) -> Matrix { return context.embed(landmarks, bags, exact); };
    const Bags first = context.bags_by_id(Rows(points.begin(), points.begin() + 3), {"a", "b", "a"});
    const Bags second = context.bags_by_id(Rows(points.begin() + 3, points.end()), {"c", "a"});
    const Names ids{"a", "b", "a", "c", "a"};
    ChunkedEmbeddings plain, weighted;
    for (const Bags *chunk : {&first, &second}) plain.add(*chunk, embedded(*chunk));
    weighted.add(first, embedded(first));
    weighted.add(second, embedded(second), {{1, 6}});
    THROWS(DK_ERROR_DATA, "names or ids", plain.add(test, rows));
    THROWS(DK_ERROR_DATA, "above 0", plain.add(second, embedded(second), {{1, 0}}));
    CHECK(plain.names() == Names{"a", "b", "c"});
    CHECK(all_near(plain.embeddings(), embedded(context.bags_by_id(points, ids)), 1e-7));
    const Bags whole = context.bags_by_id(points, ids, {}, {{1, 1, 1, 1, 6}});
    CHECK(all_near(weighted.embeddings(), embedded(whole), 1e-7));
    THROWS(DK_ERROR_DATA, "needs totals", plain.add(whole, embedded(whole)));
    THROWS(DK_ERROR_ARGUMENT, "2 totals", plain.add(second, embedded(second), Numbers{1}));

    ChunkedEmbeddings unsplit, unnamed;
    unsplit.add(whole, embedded(whole));
    unnamed.add(test, rows);
    CHECK(unsplit.embeddings().values() == embedded(whole).values() && ChunkedEmbeddings().embeddings().rows() == 0);
    CHECK(unnamed.embeddings().values() == rows.values() && unnamed.names().empty());
    CHECK(test.plan_runs(2).values() == Numbers{0, 1, 1, 2} && test.plan_blocks(1).rows() == 3);
    CHECK(test.plan_blocks(1, &train).values() == Numbers{0, 1, 0, 12, 1, 2, 0, 12});
}

void masks() {
    const auto sizes = [](const Bags &bags) { return bags.describe().numbers("sizes"); };
    const Bags three = context.subset(train, {0, 1, 2});
    std::vector<bool> mask{false, true, true};
    CHECK(sizes(context.subset(three, mask)) == Numbers{6, 7});
    CHECK(sizes(context.subset(three, std::array<bool, 3>{false, false, true})) == Numbers{7});
    CHECK(sizes(context.subset(three, {true, false, true})) == Numbers{5, 7});
    CHECK(sizes(context.subset(three, {1, 0, 1})) == Numbers{6, 5, 6});
    THROWS(DK_ERROR_ARGUMENT, "one for each bag", context.subset(train, mask));
    THROWS(DK_ERROR_ARGUMENT, "at least one bag", context.subset(three, std::vector<bool>(3)));
}

void clocks() {
    const std::vector<Rows> timed{{{0.3, 1}, {0.1, 2}}, {{0.2, 1}, {0.4, 5}}};
    Options named{{"feature_names", {"CD4", "Time"}}};
    CHECK(context.bags(timed, named).dim() == 2);
    named.set({"bag_level_features", "drop"});
    CHECK(context.bags(timed, named).describe().text("features") == "CD4");
}

void tables() {
    const Bags documents = context.count_bags(Rows{{3, 0, 1}, {0, 2, 2}, {1, 4, 0}});
    const Matrix entries = documents.entries();
    CHECK(entries.rows() == 6 && entries(1, 0) == 2 && entries(1, 1) == 0.25);
    const Encoder table = context.fit_encoder(documents, {{"steps", 6}, {"outputs", 4}, {"diagnostics_every", 2}});
    const Report history = table.describe();
    CHECK(history.matrix("spectrum", history.numbers("diagnostic_steps").size()).cols() == 3);
    CHECK(table.items().dim() == 4 && near(context.gram(table.kernel(), table.items())(2, 2), 1, 1e-5));

    Options stopping{{"steps", 1e7}, {"when_stopped", "keep"}};
    stopping.on_progress = [](std::string_view, double fraction) { return fraction == 0; };
    const Encoder stopped = context.fit_encoder(documents, stopping);
    const Options further{{"steps", stopped.describe().number("steps") + 3}};
    CHECK(context.resume_encoder(stopped, documents, further).items().points().values() ==
          context.fit_encoder(documents, further).items().points().values());
}

} // namespace

int main(int argc, char **argv) {
    validation();
    predictions();
    explanations();
    first_looks();
    kernel_matrices();
    other_methods();
    embeddings(argc > 1 ? argv[1] : ".");
    masks();
    clocks();
    tables();
    return finish("analysis");
}
