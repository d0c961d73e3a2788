/* What the manual's C examples take as given. */
#include <math.h>
#include <signal.h>
#include <stdio.h>

#include <distkern.h>

enum { n_bags = 12, BAG_SIZE = 50, FEATURES = 3, LANDMARKS = 512 };

static double values[n_bags * BAG_SIZE][FEATURES], predicted[n_bags], embedded[n_bags][LANDMARKS];
static const dk_matrix cells = {values, DK_F64, n_bags * BAG_SIZE, FEATURES, FEATURES, 1};
static const dk_matrix_mut classes = {predicted, DK_F64, n_bags, 1, 1, 1};
static const dk_matrix_mut out = {embedded, DK_F64, n_bags, LANDMARKS, LANDMARKS, 1};
static uint64_t offsets[n_bags + 1];
static const char *diagnoses[n_bags];

static dk_context *context;
static dk_options *options;
static dk_bags *bags, *new_bags, *other_bags;
static dk_labels *labels;
static dk_kernel *kernel;
static dk_model *model;

static void prepare(void) {
    for (int bag = 0; bag < n_bags; bag++) {
        diagnoses[bag] = bag % 2 ? "ill" : "healthy";
        offsets[bag + 1] = offsets[bag] + BAG_SIZE;
    }
    for (int row = 0; row < n_bags * BAG_SIZE; row++) {
        for (int feature = 0; feature < FEATURES; feature++) {
            values[row][feature] = sin(row * (feature + 1.7)) + row / BAG_SIZE % 2;
        }
    }
    dk_context_new(NULL, &context);
    dk_options_new(&options);
    dk_bags_new(context, &cells, offsets, n_bags, NULL, NULL, &bags);
    new_bags = other_bags = bags;
    dk_labels_texts(diagnoses, n_bags, &labels);
    dk_kernel_gaussian(1, &kernel);
    dk_fit_model(context, bags, labels, NULL, NULL, &model);
}
