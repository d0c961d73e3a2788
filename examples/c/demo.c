/* The main job from C: learn an encoder, fit a classifier, save it, load it, and predict new patients.
 *
 * The cohort is generated. In half of the patients, one cell in twenty belongs to a small extra population.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <distkern.h>

enum { PATIENTS = 60, TRAINING = 40, TESTING = PATIENTS - TRAINING, MARKERS = 6, MOST_CELLS = 600 };

static void check(dk_status status) {
    if (status != DK_OK) {
        fprintf(stderr, "distkern: %s\n", dk_last_error());
        exit(EXIT_FAILURE);
    }
}

static double uniform(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return ((double)(state >> 11) + 0.5) / 9007199254740992.0;
}

static double normal(void) {
    double radius = sqrt(-2.0 * log(uniform()));
    return radius * cos(6.283185307179586 * uniform());
}

static dk_bags *generate_cohort(dk_context *context, const char *diagnoses[]) {
    static double cells[PATIENTS * MOST_CELLS][MARKERS];
    uint64_t offsets[PATIENTS + 1] = {0};
    for (size_t patient = 0; patient < PATIENTS; patient++) {
        int ill = patient % 2;
        diagnoses[patient] = ill ? "ill" : "healthy";
        offsets[patient + 1] = offsets[patient] + (uint64_t)((0.5 + 0.5 * uniform()) * MOST_CELLS);
        for (uint64_t cell = offsets[patient]; cell < offsets[patient + 1]; cell++) {
            int rare = ill && uniform() < 0.05;
            for (size_t marker = 0; marker < MARKERS; marker++) {
                cells[cell][marker] = rare ? (marker < 3 ? 2.0 : 0.0) + 0.3 * normal() : normal();
            }
        }
    }
    dk_matrix points = {cells, DK_F64, offsets[PATIENTS], MARKERS, MARKERS, 1};
    dk_bags *cohort;
    check(dk_bags_new(context, &points, offsets, PATIENTS, NULL, NULL, &cohort));
    return cohort;
}

static void fit_and_save(dk_context *context, const dk_bags *train, const char *diagnoses[], const char *path) {
    dk_encoder *encoder;
    dk_labels *labels;
    dk_model *model;
    check(dk_fit_encoder(context, train, NULL, &encoder));
    check(dk_labels_texts(diagnoses, TRAINING, &labels));
    check(dk_fit_model(context, train, labels, encoder, NULL, &model));
    check(dk_model_save(model, path));
    dk_model_free(model);
    dk_labels_free(labels);
    dk_encoder_free(encoder);
}

/* Returns how many patients were given their true diagnosis. */
static int load_and_predict(dk_context *context, const dk_bags *test, const char *diagnoses[], const char *path) {
    dk_model *model;
    dk_report *about;
    dk_entry classes;
    check(dk_model_load(path, &model));
    check(dk_model_describe(model, &about));
    check(dk_report_find(about, "classes", &classes));

    dk_options *options;
    double probabilities[TESTING][2];
    dk_matrix_mut out = {probabilities, DK_F64, TESTING, 2, 2, 1};
    check(dk_options_new(&options));
    check(dk_options_set_text(options, "type", "prob"));
    check(dk_predict(context, model, test, options, &out));

    int right = 0;
    for (size_t patient = 0; patient < TESTING; patient++) {
        int likelier = probabilities[patient][1] > probabilities[patient][0];
        printf("%-8s predicted %-8s with probability %.2f\n", diagnoses[patient], classes.texts[likelier],
               probabilities[patient][likelier]);
        right += strcmp(classes.texts[likelier], diagnoses[patient]) == 0;
    }
    dk_options_free(options);
    dk_report_free(about);
    dk_model_free(model);
    return right;
}

int main(int argc, char **argv) {
    const char *path = argc > 1 ? argv[1] : "demo.safetensors";
    const char *diagnoses[PATIENTS];
    size_t positions[PATIENTS];
    for (size_t patient = 0; patient < PATIENTS; patient++) {
        positions[patient] = patient;
    }

    dk_context *context;
    dk_bags *train, *test;
    check(dk_context_new(NULL, &context));
    dk_bags *cohort = generate_cohort(context, diagnoses);
    check(dk_bags_subset(context, cohort, positions, TRAINING, &train));
    check(dk_bags_subset(context, cohort, positions + TRAINING, TESTING, &test));

    fit_and_save(context, train, diagnoses, path);
    int right = load_and_predict(context, test, diagnoses + TRAINING, path);
    printf("%d of %d new patients are right\n", right, TESTING);

    dk_bags_free(test);
    dk_bags_free(train);
    dk_bags_free(cohort);
    dk_context_free(context);
    return 4 * right >= 3 * TESTING ? EXIT_SUCCESS : EXIT_FAILURE;
}
