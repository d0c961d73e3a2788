// C++'s part in run.sh.
#include <array>
#include <cstdio>
#include <fstream>

#include <distkern.hpp>

namespace {

const distkern::Context context;

struct Table {
    std::array<std::string, 3> features;
    std::vector<std::string> ids, statuses;
    std::vector<double> ages;
    std::vector<std::array<double, 3>> cells;

    explicit Table(const char *path) {
        std::ifstream file(path);
        std::string id, status, age_heading;
        file >> id >> status >> age_heading >> features[0] >> features[1] >> features[2];
        for (double age, x, y, z; file >> id >> status >> age >> x >> y >> z;) {
            ids.push_back(id);
            statuses.push_back(status);
            ages.push_back(age);
            cells.push_back({x, y, z});
        }
    }
    distkern::Bags bags() const { return context.bags_by_id(cells, ids, {{"feature_names", features}}); }
};

void print_predictions(const distkern::Model &classifier, const distkern::Model &regression) {
    const auto test = Table("../test.txt").bags();
    const auto classes = context.classify(classifier, test);
    const auto chances = context.predict(classifier, test, {{"type", "prob"}});
    const auto ages = context.predict(regression, test);
    for (std::size_t bag = 0; bag < test.size(); ++bag) {
        std::printf("%s %.17g %.17g\n", classes[bag].c_str(), chances(bag, 1), ages(bag, 0));
    }
}

void fit() {
    const Table table("../train.txt");
    const auto train = table.bags();
    distkern::Labels statuses = table.statuses, ages = table.ages;
    statuses.set_ids(table.ids);
    ages.set_ids(table.ids);
    const auto classifier = context.fit_model(train, statuses, context.fit_encoder(train, {{"seed", 2}}));
    const auto regression = context.fit_model(train, ages);
    classifier.save("classifier");
    regression.save("regression");
    print_predictions(classifier, regression);
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 3) return 1;
    std::filesystem::current_path(argv[2]);
    if (std::string_view(argv[1]) == "fit") {
        fit();
    } else {
        print_predictions(distkern::Model::load("classifier"), distkern::Model::load("regression"));
    }
}
