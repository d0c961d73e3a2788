/* Populations and outliers through the C ABI. */
#include "support.h"

enum { BAGS = 20, SIZE = 200, POINTS = BAGS * SIZE };

static dk_context *context;
static const char *types[POINTS];

static dk_entry entry_of(const dk_report *report, const char *name) {
    dk_entry entry;
    MUST(dk_report_find(report, name, &entry));
    return entry;
}

/* The first `rare` points of each odd bag lie far out in both features. The first bag is moved by `shift`. */
static dk_bags *planted(size_t rare, double shift) {
    static double values[POINTS][2];
    uint64_t state = 1, offsets[BAGS + 1] = {0};
    for (size_t point = 0; point < POINTS; point++) {
        bool is_rare = point / SIZE % 2 && point % SIZE < rare;
        types[point] = is_rare ? "rare" : point % 7 ? "common" : NULL;
        values[point][0] = uniform(&state) + 4 * is_rare;
        values[point][1] = uniform(&state) + 4 * is_rare + (point < SIZE ? shift : 0);
        offsets[point / SIZE + 1] = point + 1;
    }
    dk_bags *bags;
    dk_matrix points = rows_in(*values, POINTS, 2);
    MUST(dk_bags_new(context, &points, offsets, BAGS, NULL, NULL, &bags));
    return bags;
}

static void gates_the_rare_points(const dk_populations *found, const dk_bags *bags) {
    double *assigned = filled(POINTS, UNTOUCHED), shares[BAGS];
    dk_matrix_mut out = rows_out(assigned, POINTS, 1), by_bag = rows_out(shares, BAGS, 1);
    MUST(dk_assign_populations(context, found, bags, NULL, &out));
    size_t wrong = 0;
    for (size_t point = 0; point < POINTS; point++) {
        wrong += types[point] && strcmp(types[point], "rare") == 0 ? assigned[point] != 0 : !isnan(assigned[point]);
    }
    CHECK(wrong == 0);
    MUST(dk_population_shares(context, found, bags, NULL, &by_bag));
    CHECK(shares[0] == 0 && fabs(shares[1] - 0.05) < 1e-12);
    FAILS(dk_assign_populations(context, found, bags, NULL, &by_bag), DK_ERROR_ARGUMENT, "4000 x 1");
    FAILS(dk_population_shares(context, NULL, bags, NULL, &by_bag), DK_ERROR_ARGUMENT, "populations");
    free(assigned);
}

static void finds_and_saves(const dk_labels *labels, const dk_options *options, const char *folder) {
    dk_bags *bags = planted(10, 0);
    dk_populations *found, *copy;
    dk_report *report;
    dk_shape shape;
    MUST(dk_find_populations(context, bags, labels, types, POINTS, options, &found));
    MUST(dk_populations_describe(found, &report));
    CHECK(entry_of(report, "populations").numbers[0] == 1 && entry_of(report, "p_adjusted").numbers[0] <= 0.01);
    CHECK(strstr(entry_of(report, "population").texts[0], " > "));
    CHECK(strcmp(entry_of(report, "contrast").texts[0], "odd") == 0);
    CHECK(fabs(entry_of(report, "effect").numbers[0] - 0.05) < 1e-6);
    MUST(dk_report_shape(report, "composition", &shape));
    CHECK(shape.rank == 2 && strcmp(shape.dimensions[1].labels[1], "rare") == 0);
    CHECK(fabs(entry_of(report, "composition").numbers[1] - 1) < 1e-12);
    dk_report_free(report);
    gates_the_rare_points(found, bags);

    dk_bytes *bytes;
    MUST(dk_populations_to_bytes(found, &bytes));
    MAKES_NOTHING(copy, dk_populations_from_bytes(dk_bytes_data(bytes), 40, &copy), DK_ERROR_FORMAT, "");
    MUST(dk_populations_from_bytes(dk_bytes_data(bytes), dk_bytes_size(bytes), &copy));
    gates_the_rare_points(copy, bags);
    dk_populations_free(copy);
    dk_bytes_free(bytes);

    char path[4096];
    snprintf(path, sizeof path, "%s/populations.safetensors", folder);
    MUST(dk_populations_save(found, path));
    MUST(dk_populations_load(path, &copy));
    gates_the_rare_points(copy, bags);
    dk_populations_free(copy);
    remove(path);

    MAKES_NOTHING(copy, dk_find_populations(context, bags, labels, types, 5, NULL, &copy), DK_ERROR_DATA, "5 types");
    MAKES_NOTHING(copy, dk_find_populations(context, bags, labels, NULL, 5, NULL, &copy), DK_ERROR_ARGUMENT, "types");
    MAKES_NOTHING(copy, dk_find_populations(context, bags, NULL, NULL, 0, NULL, &copy), DK_ERROR_ARGUMENT, "labels");
    dk_populations_free(found);
    dk_populations_free(NULL);
    dk_bags_free(bags);
}

static void finds_nothing(const dk_labels *labels, const dk_options *options) {
    dk_bags *bags = planted(0, 0);
    dk_populations *found;
    dk_report *report;
    double unused;
    dk_matrix_mut none = rows_out(&unused, BAGS, 0);
    MUST(dk_find_populations(context, bags, labels, NULL, 0, options, &found));
    MUST(dk_populations_describe(found, &report));
    CHECK(entry_of(report, "population").count == 0 && entry_of(report, "p_value").numbers[0] > 0.01);
    MUST(dk_population_shares(context, found, bags, NULL, &none));
    dk_report_free(report);
    dk_populations_free(found);
    dk_bags_free(bags);
}

static void flags_a_moved_bag(void) {
    dk_bags *bags = planted(0, -0.5);
    dk_report *report;
    MUST(dk_outliers(context, bags, NULL, &report));
    const double *flagged = entry_of(report, "flagged").numbers;
    CHECK(flagged[0] == 1 && all_equal(flagged + 1, BAGS - 1, 0));
    CHECK(strstr(entry_of(report, "reason").texts[0], "x1 low"));
    dk_report_free(report);
    MAKES_NOTHING(report, dk_outliers(context, NULL, NULL, &report), DK_ERROR_ARGUMENT, "bags");
    dk_bags_free(bags);
}

int main(int count, char **arguments) {
    start_watchdog();
    context = cpu_context(2);
    dk_labels *labels = cohort_labels(BAGS);
    dk_options *options = number_option("permutations", 199);
    MUST(dk_options_set_number(options, "alpha", 0.01));
    finds_and_saves(labels, options, count > 1 ? arguments[1] : ".");
    finds_nothing(labels, options);
    flags_a_moved_bag();
    dk_options_free(options);
    dk_labels_free(labels);
    dk_context_free(context);
    return finish("populations");
}
