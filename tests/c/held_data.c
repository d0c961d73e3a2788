/* Categorical columns, missing values and panels. */
#include "support.h"

static dk_context *context;

static dk_status typed(const double *values, const char *missing, dk_bags **bags) {
    dk_matrix points = rows_in(values, 4, 2);
    dk_options *options = text_option("missing", missing);
    MUST(dk_options_set_texts(options, "feature_names", (const char *const[]){"size", "type"}, 2));
    MUST(dk_options_set_text(options, "text_features", "type"));
    MUST(dk_options_set_texts(options, "text_levels", (const char *const[]){"T", "B", "NK"}, 3));
    dk_status status = dk_bags_new(context, &points, (const uint64_t[]){0, 2, 4}, 2, NULL, options, bags);
    dk_options_free(options);
    return status;
}

static void columns(void) {
    static const double VALUES[] = {5, 0, 6, 1, NAN, 1, 8, 0};
    dk_bags *bags;
    MAKES_NOTHING(bags, typed(VALUES, "error", &bags), DK_ERROR_DATA, "bag 1, row 2, column \"size\" is missing");
    MAKES_NOTHING(bags, typed((const double[]){5, 0, 6, 1, 7, 1, 8, 3}, "error", &bags), DK_ERROR_DATA, "code 3");
    MAKES_NOTHING(bags, typed(VALUES, "drop_bags", &bags), DK_ERROR_OPTION, "drop_points");

    double copy[12];
    dk_matrix_mut out = rows_out(copy, 4, 3);
    MUST(typed(VALUES, "impute", &bags));
    MUST(dk_bags_points(bags, &out));
    CHECK(memcmp(copy, (const double[]){5, 0, 1, 6, 1, 0, 8, 1, 0, 8, 0, 1}, sizeof copy) == 0);
    dk_report *report;
    dk_entry features;
    MUST(dk_bags_describe(bags, &report));
    MUST(dk_report_find(report, "features", &features));
    CHECK(features.count == 3 && strcmp(features.texts[1], "type=B") == 0);
    dk_report_free(report);
    dk_bags_free(bags);

    MUST(typed(VALUES, "drop_points", &bags));
    CHECK(dk_bags_point_count(bags) == 3);
    dk_bags_free(bags);
}

static void panels(void) {
    static const char *const NAMES[] = {"T", "B"};
    dk_bags *first = cohort(context, 12, 20, 2), *second = cohort(context, 12, 10, 3), *both, *one;
    dk_bags *fewer = cohort(context, 11, 10, 3);
    const dk_bags *good[] = {first, second}, *uneven[] = {first, fewer}, *null[] = {first, NULL};
    MAKES_NOTHING(both, dk_bags_from_panels(context, uneven, NAMES, 2, NULL, &both), DK_ERROR_DATA, "has 11 bags");
    MAKES_NOTHING(both, dk_bags_from_panels(context, null, NAMES, 2, NULL, &both), DK_ERROR_ARGUMENT, "panels[i]");
    MAKES_NOTHING(both, dk_bags_from_panels(context, good, NULL, 2, NULL, &both), DK_ERROR_ARGUMENT, "names");
    MAKES_NOTHING(both, dk_bags_from_panels(context, good, NAMES, 0, NULL, &both), DK_ERROR_ARGUMENT, "no panels");
    MAKES_NOTHING(one, dk_bags_panel(first, "T", &one), DK_ERROR_ARGUMENT, "no panels");
    MUST(dk_bags_from_panels(context, good, NAMES, 2, NULL, &both));
    dk_bags_free(first);
    dk_bags_free(second);
    dk_bags_free(fewer);
    CHECK(dk_bags_count(both) == 12 && dk_bags_point_count(both) == 360 && dk_bags_dim(both) == 0);

    double chances[24], scores[240];
    dk_model *model = cohort_model(context, both, NULL);
    probabilities(context, model, both, chances);
    for (size_t bag = 0; bag < 12; bag++) {
        CHECK(chances[2 * bag + bag % 2] > 0.5);
    }
    dk_matrix_mut out = rows_out(scores, 120, 2);
    FAILS(dk_bags_points(both, &out), DK_ERROR_ARGUMENT, "dk_bags_panel");
    MAKES_NOTHING(one, dk_bags_panel(both, "NK", &one), DK_ERROR_DATA, "they have \"B\", \"T\"");
    MUST(dk_bags_panel(both, "B", &one));
    dk_bags_free(both);
    CHECK(dk_bags_dim(one) == 3 && dk_explain(context, model, one, NULL, &out) == DK_OK);
    dk_bags_free(one);
    dk_model_free(model);
}

int main(void) {
    start_watchdog();
    context = cpu_context(2);
    columns();
    panels();
    dk_context_free(context);
    return finish("held_data");
}
