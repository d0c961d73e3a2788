// What the manual's C++ examples take as given.
#include <cstdio>
#include <iostream>
#include <random>

#if __has_include(<Eigen/Core>)
#include <Eigen/Core>
#endif

#include <distkern.hpp>

using Rows = std::vector<std::vector<double>>;
using Texts = std::vector<std::string>;

// Twelve samples from six patients: as a matrix for each, and as one long table.
static std::vector<Rows> patients, new_patients;
static Rows cells;
static Texts diagnoses, samples, sample_of_cell, patient_of_sample;
static const bool stop_requested = false;

// Two samples of three taxa: dense, as compressed rows, and as a long table.
static const Texts taxa{"ash", "elm", "oak"};
static const Rows counts{{2, 0, 1}, {0, 3, 0}}, embeddings{{0, 0}, {0, 1}, {2, 2}};
static const std::size_t n_bags = 2, n_items = 3;
static const std::vector<int> offsets{0, 2, 3}, columns{0, 2, 1}, values{2, 1, 3}, reads = values;
static const Texts sample_of_row{"a", "a", "b"}, taxon_of_row{"ash", "oak", "elm"};

static const Texts paths{"first", "second"};

static distkern::Bags read_bags(const std::string &path) {
    return distkern::Context().bags(path == paths[0] ? patients : new_patients, {{"bag_names", samples}});
}

static void prepare() {
    std::mt19937 random;
    std::normal_distribution<double> normal;
    for (int sample = 0; sample < 12; ++sample) {
        const int ill = sample / 2 % 2;
        diagnoses.push_back(ill ? "ill" : "healthy");
        samples.push_back("s" + std::to_string(sample));
        patient_of_sample.push_back("p" + std::to_string(sample / 2));
        for (auto *cohort : {&patients, &new_patients}) {
            for (auto &cell : cohort->emplace_back(30)) cell = {normal(random) + ill, normal(random)};
        }
        cells.insert(cells.end(), patients.back().begin(), patients.back().end());
        sample_of_cell.resize(cells.size(), samples.back());
    }
}
