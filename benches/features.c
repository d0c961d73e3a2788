/* The contestant that calls the C ABI. features/__init__.py describes its requests and files. */
#define _POSIX_C_SOURCE 200809L
#include <distkern.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_RUNS = 4096, MOST_BLOCKS = 64, LONGEST_LINE = 4096, LANDMARKS = 256 };

static dk_context *context;

/* A cohort, in every form that a case reads. Each form is made when it is first needed. */
static struct {
    char file[LONGEST_LINE], model_file[LONGEST_LINE + 8];
    void *blocks[MOST_BLOCKS];
    size_t block_count, bags, dim, rows, items;
    const double *outcomes, *values, *shuffle;
    uint64_t *offsets, *item_offsets, *entry_bags;
    double *entry_counts, *out;
    dk_matrix points, shuffled, dense, *matrices;
    const char **ids, **shuffled_ids;
    dk_bags *all, *first, *pair, *quarter, *counted;
    dk_labels *numbers, *classes;
    dk_model *model;
    dk_encoder *encoder;
    dk_landmarks *landmarks;
} it;

static void require(int holds, const char *failure) {
    if (holds) return;
    fprintf(stderr, "features: %s\n", failure);
    exit(1);
}

static void check(dk_status status) { require(status == DK_OK, dk_last_error()); }

/* Zeros that last as long as the cohort. */
static void *room(size_t count, size_t size) {
    require(it.block_count < MOST_BLOCKS && (it.blocks[it.block_count] = calloc(count, size)), "out of memory");
    return it.blocks[it.block_count++];
}

static dk_matrix by_column(const double *values, size_t rows, size_t cols) {
    return (dk_matrix){values, DK_F64, rows, cols, 1, (ptrdiff_t)rows};
}

static const dk_matrix_mut *output(size_t rows, size_t cols) {
    static dk_matrix_mut out;
    if (!it.out || out.rows * out.cols < rows * cols) {
        free(it.out);
        require((it.out = malloc(rows * cols * sizeof *it.out)) != NULL, "out of memory");
    }
    out = (dk_matrix_mut){it.out, DK_F64, rows, cols, (ptrdiff_t)cols, 1};
    return &out;
}

/* From "name=value name=value". A value is text, a number, or "none" for an empty list. Valid until the next call. */
static const dk_options *options(const char *settings) {
    static dk_options *made;
    char name[32], value[32], *end;
    dk_options_free(made);
    check(dk_options_new(&made));
    for (int used; sscanf(settings, " %31[^=]=%31s%n", name, value, &used) == 2; settings += used) {
        double number = strtod(value, &end);
        check(!strcmp(value, "none") ? dk_options_set_numbers(made, name, NULL, 0)
              : *end                 ? dk_options_set_text(made, name, value)
                                     : dk_options_set_number(made, name, number));
    }
    return made;
}

static dk_bags *first_bags(size_t count) {
    size_t *positions = room(count, sizeof *positions);
    dk_bags *bags;
    for (size_t bag = 0; bag < count; bag++) positions[bag] = bag;
    check(dk_bags_subset(context, it.all, positions, count, &bags));
    return bags;
}

static void forget(void) {
    dk_bags *bags[] = {it.all, it.first, it.pair, it.quarter, it.counted};
    for (size_t index = 0; index < sizeof bags / sizeof *bags; index++) dk_bags_free(bags[index]);
    while (it.block_count) free(it.blocks[--it.block_count]);
    dk_labels_free(it.numbers);
    dk_labels_free(it.classes);
    dk_model_free(it.model);
    dk_encoder_free(it.encoder);
    dk_landmarks_free(it.landmarks);
    free(it.out);
    memset(&it, 0, sizeof it);
}

static void read_cohort(const char *path) {
    FILE *file = fopen(path, "rb");
    require(file && !fseek(file, 0, SEEK_END), "cannot open the cohort");
    size_t count = (size_t)ftell(file) / sizeof(double);
    double *values = room(count, sizeof *values);
    rewind(file);
    require(fread(values, sizeof *values, count, file) == count && !fclose(file), "cannot read the cohort");
    snprintf(it.file, sizeof it.file, "%s", path);
    snprintf(it.model_file, sizeof it.model_file, "%s.c", path);

    it.bags = (size_t)values[0], it.dim = (size_t)values[1];
    it.offsets = room(it.bags + 1, sizeof *it.offsets);
    int32_t *flags = room(it.bags, sizeof *flags);
    it.outcomes = values + 2 + it.bags, it.values = it.outcomes + it.bags;
    for (size_t bag = 0; bag < it.bags; bag++) {
        it.offsets[bag + 1] = it.offsets[bag] + (uint64_t)values[2 + bag];
        flags[bag] = it.outcomes[bag] > 0;
    }
    it.rows = it.offsets[it.bags], it.shuffle = it.values + it.rows * it.dim;
    it.points = by_column(it.values, it.rows, it.dim);
    dk_matrix outcomes = by_column(it.outcomes, it.bags, 1);
    check(dk_labels_numbers(&outcomes, &it.numbers));
    check(dk_labels_flags(flags, it.bags, &it.classes));
    check(dk_bags_new(context, &it.points, it.offsets, it.bags, NULL, NULL, &it.all));
    it.first = first_bags(1), it.pair = first_bags(2), it.quarter = first_bags(it.bags / 4);
}

/* ---- What cases need besides the bags ---- */

static void need_tables(void) {
    if (it.ids) return;
    char(*names)[32] = room(it.bags, sizeof *names);
    double *shuffled = room(it.rows * it.dim, sizeof *shuffled), *by_bag = room(it.rows * it.dim, sizeof *by_bag);
    it.ids = room(it.rows, sizeof *it.ids), it.shuffled_ids = room(it.rows, sizeof *it.ids);
    it.matrices = room(it.bags, sizeof *it.matrices);
    for (size_t bag = 0; bag < it.bags; bag++) {
        size_t first = it.offsets[bag], size = it.offsets[bag + 1] - first;
        snprintf(names[bag], sizeof *names, "bag %zu", bag + 1);
        for (size_t row = first; row < first + size; row++) it.ids[row] = names[bag];
        it.matrices[bag] = (dk_matrix){by_bag + first * it.dim, DK_F64, size, it.dim, (ptrdiff_t)it.dim, 1};
    }
    for (size_t row = 0; row < it.rows; row++) {
        size_t from = (size_t)it.shuffle[row];
        it.shuffled_ids[row] = it.ids[from];
        for (size_t col = 0; col < it.dim; col++) {
            shuffled[col * it.rows + row] = it.values[col * it.rows + from];
            by_bag[row * it.dim + col] = it.values[col * it.rows + row];
        }
    }
    it.shuffled = by_column(shuffled, it.rows, it.dim);
}

static dk_bags *from_sparse(void) {
    dk_bags *bags;
    check(dk_count_bags_sparse(context, DK_SPARSE_CSC, it.bags, it.items, it.rows, it.entry_bags, it.item_offsets,
                               it.entry_counts, NULL, NULL, NULL, &bags));
    return bags;
}

/* The points are items and their counts. */
static void need_counts(void) {
    if (it.counted) return;
    for (size_t row = 0; row < it.rows; row++)
        if (it.items <= (size_t)it.values[row]) it.items = (size_t)it.values[row] + 1;
    double *dense = room(it.bags * it.items, sizeof *dense);
    for (size_t bag = 0; bag < it.bags; bag++)
        for (size_t row = it.offsets[bag]; row < it.offsets[bag + 1]; row++)
            dense[bag * it.items + (size_t)it.values[row]] = it.values[it.rows + row];
    it.dense = (dk_matrix){dense, DK_F64, it.bags, it.items, (ptrdiff_t)it.items, 1};
    it.item_offsets = room(it.items + 1, sizeof *it.item_offsets);
    it.entry_bags = room(it.rows, sizeof *it.entry_bags), it.entry_counts = room(it.rows, sizeof *it.entry_counts);
    for (size_t item = 0, entry = 0; item < it.items; it.item_offsets[++item] = entry)
        for (size_t bag = 0; bag < it.bags; bag++)
            if (dense[bag * it.items + item] > 0)
                it.entry_bags[entry] = bag, it.entry_counts[entry++] = dense[bag * it.items + item];
    it.counted = from_sparse();
}

static dk_model *fitted(const dk_labels *labels, const char *settings) {
    dk_model *model;
    check(dk_fit_model(context, it.all, labels, NULL, options(settings), &model));
    return model;
}

static dk_encoder *trained(const dk_bags *bags, const char *settings) {
    dk_encoder *encoder;
    check(dk_fit_encoder(context, bags, options(settings), &encoder));
    return encoder;
}

static dk_landmarks *chosen(void) {
    dk_kernel *kernel;
    dk_landmarks *landmarks;
    check(dk_kernel_gaussian(5, &kernel));
    check(dk_fit_landmarks(context, kernel, it.all, options("landmarks=256"), &landmarks));
    dk_kernel_free(kernel);
    return landmarks;
}

/* A default fit keeps more or fewer kernels, by the data. This one has the same as its peer. */
static void need_model(void) {
    if (!it.model) it.model = fitted(it.classes, "transform=rank bandwidth=2 outer=gaussian landmarks=0 learner=svm");
    check(dk_model_save(it.model, it.model_file));
}

static void need_encoder(void) {
    if (!it.encoder) it.encoder = trained(it.all, "steps=0");
}

static void need_landmarks(void) {
    if (!it.landmarks) it.landmarks = chosen();
}

/* ---- Cases ---- */

/* Makes a handle with a function whose last argument is left out, and frees it. */
#define MAKE(kind, function, ...)                                                                                      \
    do {                                                                                                               \
        dk_##kind *made;                                                                                               \
        check(function(__VA_ARGS__, &made));                                                                           \
        dk_##kind##_free(made);                                                                                        \
    } while (0)

static void transform(const char *settings) {
    dk_encoder *encoder = trained(it.all, settings);
    MAKE(bags, dk_encode, context, encoder, it.all, NULL);
    dk_encoder_free(encoder);
}

static void gram_of(const dk_bags *bags, const char *notation) {
    dk_kernel *kernel;
    check(dk_kernel_parse(notation, &kernel));
    check(dk_gram(context, kernel, bags, NULL, NULL, output(it.bags, it.bags), NULL));
    dk_kernel_free(kernel);
}

static void compare(const char *method) {
    dk_comparison *comparison;
    check(dk_fit_comparison(context, it.all, method, NULL, &comparison));
    check(dk_compare(context, comparison, it.all, NULL, NULL, output(it.bags, it.bags)));
    dk_comparison_free(comparison);
}

static void predict(const dk_bags *bags) {
    check(dk_predict(context, it.model, bags, NULL, output(dk_bags_count(bags), 1)));
}

/* The peer has one view, and exact sums. */
#define LIKE_THE_PEER "views=kernel landmarks=0"

/* Each case's name, what it needs, and the work that is timed. */
#define CASES(X)                                                                                                       \
    X(table, need_tables, MAKE(bags, dk_bags_from_text_ids, context, &it.points, it.ids, NULL, NULL))                  \
    X(shuffled, need_tables, MAKE(bags, dk_bags_from_text_ids, context, &it.shuffled, it.shuffled_ids, NULL, NULL))    \
    X(matrices, need_tables, MAKE(bags, dk_bags_from_matrices, context, it.matrices, it.bags, NULL, NULL))             \
    X(standardise, NULL, transform("steps=0 hidden=none outputs=2 transform=standardise"))                             \
    X(rank, NULL, transform("steps=0 hidden=none outputs=2 transform=rank"))                                           \
    X(network, NULL, dk_encoder_free(trained(it.all, "steps=20")))                                                     \
    X(encode, need_encoder, MAKE(bags, dk_encode, context, it.encoder, it.all, NULL))                                  \
    X(landmarks, NULL, dk_landmarks_free(chosen()))                                                                    \
    X(embed, need_landmarks,                                                                                           \
      check(dk_embed(context, it.landmarks, it.all, NULL, output(it.bags, it.rows < LANDMARKS ? it.rows : LANDMARKS),  \
                     NULL)))                                                                                           \
    X(gram, NULL, gram_of(it.all, "gaussian(5)"))                                                                      \
    X(sliced, NULL, compare("sliced_wasserstein2"))                                                                    \
    X(hausdorff, NULL, compare("hausdorff"))                                                                           \
    X(fisher, NULL, compare("fisher"))                                                                                 \
    X(classify, NULL, dk_model_free(fitted(it.classes, LIKE_THE_PEER " learner=svm")))                                 \
    X(regress, NULL, dk_model_free(fitted(it.numbers, LIKE_THE_PEER)))                                                 \
    X(validate, NULL,                                                                                                  \
      MAKE(report, dk_cross_validate, context, it.all, it.classes, NULL,                                               \
           options(LIKE_THE_PEER " learner=svm folds=3 baselines=0")))                                                 \
    X(one, need_model, predict(it.first))                                                                              \
    X(many, need_model, predict(it.quarter))                                                                           \
    X(explain, need_model,                                                                                             \
      check(dk_explain(context, it.model, it.quarter, NULL, output(dk_bags_point_count(it.quarter), 2))))              \
    X(importance, need_model,                                                                                          \
      MAKE(report, dk_feature_importance, context, it.model, it.all, options("sample_bags=8 sample_points=100")))      \
    X(map, NULL, MAKE(report, dk_map_bags, context, it.all, NULL, options("landmarks=0")))                             \
    X(groups, NULL, MAKE(report, dk_test_groups, context, it.all, it.classes, NULL, options("landmarks=0")))           \
    X(pair, NULL, MAKE(report, dk_test_bags, context, it.pair, NULL, NULL))                                            \
    X(save, need_model, check(dk_model_save(it.model, it.model_file)))                                                 \
    X(load, need_model, MAKE(model, dk_model_load, it.model_file))                                                     \
    X(svm, NULL, dk_model_free(fitted(it.classes, "method=precomputed learner=svm")))                                  \
    X(ridge, NULL, dk_model_free(fitted(it.numbers, "method=precomputed")))                                            \
    X(sparse, need_counts, dk_bags_free(from_sparse()))                                                                \
    X(dense, need_counts, MAKE(bags, dk_count_bags_dense, context, &it.dense, NULL, NULL, NULL))                       \
    X(overlap, need_counts, gram_of(it.counted, "linear"))                                                             \
    X(items, need_counts, dk_encoder_free(trained(it.counted, "steps=100 batch_points=10")))

#define DEFINE(name, needs, work)                                                                                      \
    static void run_##name(void) { work; }
#define LIST(name, needs, work) {#name, needs, run_##name},

CASES(DEFINE)

static const struct {
    const char *name;
    void (*needs)(void), (*run)(void);
} cases[] = {CASES(LIST)};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int rising(const void *first, const void *second) {
    return (*(const double *)first > *(const double *)second) - (*(const double *)first < *(const double *)second);
}

/* The median time of back-to-back runs. */
static double burst(void (*run)(void), double seconds) {
    static double times[MOST_RUNS];
    size_t count = 0;
    double deadline = now() + seconds;
    do {
        double start = now();
        run();
        times[count++] = now() - start;
    } while (count < MOST_RUNS && now() < deadline);
    qsort(times, count, sizeof *times, rising);
    return (times[(count - 1) / 2] + times[count / 2]) / 2;
}

int main(void) {
    char name[32], file[LONGEST_LINE];
    double seconds;
    check(dk_context_new(NULL, &context));
    while (scanf("%31s %lf %4095[^\n]", name, &seconds, file) == 3) {
        size_t index = 0;
        while (index < sizeof cases / sizeof *cases && strcmp(cases[index].name, name)) index++;
        require(index < sizeof cases / sizeof *cases, "there is no such case");
        if (strcmp(file, it.file)) {
            forget();
            read_cohort(file);
        }
        if (cases[index].needs) cases[index].needs();
        printf("%.9g\n", burst(cases[index].run, seconds));
        fflush(stdout);
    }
    forget();
    dk_context_free(context);
    return 0;
}
