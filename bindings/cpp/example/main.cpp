// The main job from C++: learn an encoder, fit a classifier, save it, load it, and predict new patients.
//
// The cohort is generated. In half of the patients, one cell in ten belongs to a small extra population.
#include <array>
#include <iostream>
#include <random>

#include <distkern.hpp>

using Cell = std::array<double, 4>;

struct Cohort {
    std::vector<std::vector<Cell>> patients;
    std::vector<std::string> diagnoses;
};

static Cohort generate(int count, unsigned seed) {
    std::mt19937 random(seed);
    std::normal_distribution<double> usual(0, 1), rare(2, 0.3);
    Cohort cohort;
    for (int patient = 0; patient < count; ++patient) {
        const bool ill = patient % 2;
        cohort.diagnoses.push_back(ill ? "ill" : "healthy");
        for (Cell &cell : cohort.patients.emplace_back(200 + random() % 100)) {
            auto &population = ill && random() % 10 == 0 ? rare : usual;
            for (double &marker : cell) marker = population(random);
        }
    }
    return cohort;
}

int main(int argc, char **argv) try {
    const char *path = argc > 1 ? argv[1] : "model.safetensors";
    const Cohort known = generate(30, 1), unseen = generate(10, 2);

    const distkern::Context context;
    const auto train = context.bags(known.patients);
    const auto encoder = context.fit_encoder(train, {{"steps", 50}});
    context.fit_model(train, known.diagnoses, encoder).save(path);

    const auto model = distkern::Model::load(path);
    const auto predicted = context.classify(model, context.bags(unseen.patients));
    std::size_t right = 0;
    for (std::size_t patient = 0; patient < predicted.size(); ++patient) {
        right += predicted[patient] == unseen.diagnoses[patient];
    }
    std::cout << right << " of " << predicted.size() << " new patients are right\n";
    return 4 * right >= 3 * predicted.size() ? 0 : 1;
} catch (const distkern::Error &error) {
    std::cerr << "distkern: " << error.what() << '\n';
    return 1;
}
