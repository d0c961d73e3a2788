/* C's part in run.sh. */
#include "../c/support.h"

enum { MOST_ROWS = 1000, DIM = 3, WORD = 32 };

static dk_context *context;

/* The columns of the table that was read last. */
static size_t rows;
static const char *ids[MOST_ROWS], *statuses[MOST_ROWS];
static double ages[MOST_ROWS];

static dk_bags *read_bags(const char *path) {
    static char words[MOST_ROWS][2][WORD];
    static double cells[MOST_ROWS][DIM];
    char names[DIM][WORD];
    FILE *file = fopen(path, "r");
    if (!CHECK(file && fscanf(file, "%*s %*s %*s %31s %31s %31s", names[0], names[1], names[2]) == DIM)) {
        exit(EXIT_FAILURE);
    }
    for (rows = 0; rows < MOST_ROWS; rows++) {
        double *cell = cells[rows];
        if (fscanf(file, "%31s %31s %lf %lf %lf %lf", words[rows][0], words[rows][1], &ages[rows], &cell[0], &cell[1],
                   &cell[2]) != 3 + DIM) {
            break;
        }
        ids[rows] = words[rows][0];
        statuses[rows] = words[rows][1];
    }
    fclose(file);

    dk_bags *bags;
    dk_options *options;
    dk_matrix points = {cells, DK_F64, rows, DIM, DIM, 1};
    MUST(dk_options_new(&options));
    MUST(dk_options_set_texts(options, "feature_names", (const char *[]){names[0], names[1], names[2]}, DIM));
    MUST(dk_bags_from_text_ids(context, &points, ids, NULL, options, &bags));
    dk_options_free(options);
    return bags;
}

static dk_model *fit_and_save(const dk_bags *bags, dk_labels *labels, const dk_encoder *encoder, const char *path) {
    dk_model *model;
    MUST(dk_labels_set_ids(labels, ids, rows));
    MUST(dk_fit_model(context, bags, labels, encoder, NULL, &model));
    MUST(dk_model_save(model, path));
    dk_labels_free(labels);
    return model;
}

static void fit(dk_model **classifier, dk_model **regression) {
    dk_bags *train = read_bags("../train.txt");
    dk_encoder *encoder;
    dk_labels *labels;
    dk_options *options = number_option("seed", 1);
    MUST(dk_fit_encoder(context, train, options, &encoder));
    MUST(dk_labels_texts(statuses, rows, &labels));
    *classifier = fit_and_save(train, labels, encoder, "classifier");
    dk_matrix outcomes = rows_in(ages, rows, 1);
    MUST(dk_labels_numbers(&outcomes, &labels));
    *regression = fit_and_save(train, labels, NULL, "regression");
    dk_options_free(options);
    dk_encoder_free(encoder);
    dk_bags_free(train);
}

static void print_predictions(const dk_model *classifier, const dk_model *regression) {
    static double indices[MOST_ROWS], chances[2 * MOST_ROWS], values[MOST_ROWS];
    dk_bags *test = read_bags("../test.txt");
    size_t count = dk_bags_count(test);
    dk_matrix_mut indices_out = rows_out(indices, count, 1), values_out = rows_out(values, count, 1);
    dk_report *about;
    dk_entry classes;
    MUST(dk_model_describe(classifier, &about));
    MUST(dk_report_find(about, "classes", &classes));
    MUST(dk_predict(context, classifier, test, NULL, &indices_out));
    MUST(dk_predict(context, regression, test, NULL, &values_out));
    probabilities(context, classifier, test, chances);
    for (size_t bag = 0; bag < count; bag++) {
        printf("%s %.17g %.17g\n", classes.texts[(size_t)indices[bag]], chances[2 * bag + 1], values[bag]);
    }
    dk_report_free(about);
    dk_bags_free(test);
}

int main(int argc, char **argv) {
    if (!CHECK(argc == 3 && chdir(argv[2]) == 0)) {
        return EXIT_FAILURE;
    }
    dk_model *classifier, *regression;
    MUST(dk_context_new(NULL, &context));
    if (strcmp(argv[1], "fit") == 0) {
        fit(&classifier, &regression);
    } else {
        MUST(dk_model_load("classifier", &classifier));
        MUST(dk_model_load("regression", &regression));
    }
    print_predictions(classifier, regression);
    dk_model_free(regression);
    dk_model_free(classifier);
    dk_context_free(context);
    return EXIT_SUCCESS;
}
