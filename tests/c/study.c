/* Survival times, ordered classes, confounders and assessment: each call once properly, and once not. */
#include "support.h"

enum { BAGS = 12 };

static dk_context *context;
static dk_bags *bags;

static dk_entry entry_of(const dk_report *report, const char *name) {
    dk_entry entry;
    MUST(dk_report_find(report, name, &entry));
    return entry;
}

static void survival(void) {
    double spells[2 * BAGS], curves[2 * BAGS];
    for (int bag = 0; bag < BAGS; bag++) {
        spells[2 * bag] = bag % 2 ? 1 + 0.1 * bag : 5 + 0.1 * bag;
        spells[2 * bag + 1] = bag != 4;
    }
    dk_labels *labels;
    dk_model *model;
    dk_report *report;
    dk_matrix values = rows_in(spells, BAGS, 2);
    MUST(dk_labels_survival(&values, &labels));
    MUST(dk_fit_model(context, bags, labels, NULL, NULL, &model));

    dk_options *options = text_option("type", "survival");
    dk_matrix_mut out = rows_out(curves, BAGS, 2);
    MUST(dk_options_set_numbers(options, "times", (const double[]){0.5, 3}, 2));
    MUST(dk_predict(context, model, bags, options, &out));
    CHECK(curves[0] == 1 && curves[1] > 0.5 && curves[3] < 0.5);

    MUST(dk_assess(context, model, bags, labels, NULL, &report));
    CHECK(entry_of(report, "concordance").numbers[0] > 0.75 && entry_of(report, "brier").numbers[0] < 0.2);
    dk_report_free(report);
    MAKES_NOTHING(report, dk_assess(context, model, bags, NULL, NULL, &report), DK_ERROR_ARGUMENT, "labels");
    dk_options_free(options);
    dk_model_free(model);
    dk_labels_free(labels);
    MAKES_NOTHING(labels, dk_labels_survival(NULL, &labels), DK_ERROR_ARGUMENT, "values");
}

static void order_and_confounders(void) {
    const char *grades[BAGS], *batches[BAGS];
    for (int bag = 0; bag < BAGS; bag++) {
        grades[bag] = bag % 2 ? "high" : "low";
        batches[bag] = bag < 6 ? "one" : "two";
    }
    dk_labels *labels, *batch;
    dk_bags *adjusted;
    dk_model *model;
    dk_report *report;
    MUST(dk_labels_texts(grades, BAGS, &labels));
    MUST(dk_labels_texts(batches, BAGS, &batch));
    FAILS(dk_labels_set_order(labels, (const char *[]){"low", "low"}, 2), DK_ERROR_ARGUMENT, "twice");
    MUST(dk_labels_set_order(labels, (const char *[]){"low", "high"}, 2));
    MAKES_NOTHING(adjusted, dk_bags_with_confounder(context, bags, NULL, batch, &adjusted), DK_ERROR_ARGUMENT, "name");
    MUST(dk_bags_with_confounder(context, bags, "batch", batch, &adjusted));

    MUST(dk_fit_model(context, adjusted, labels, NULL, NULL, &model));
    MUST(dk_assess(context, model, bags, labels, NULL, &report));
    CHECK(strcmp(entry_of(report, "classes").texts[0], "low") == 0 && entry_of(report, "concordance").numbers[0] == 1);
    dk_report_free(report);

    MUST(dk_test_groups(context, adjusted, labels, NULL, NULL, &report));
    dk_entry terms = entry_of(report, "terms");
    CHECK(terms.count == 4 * 5 && terms.numbers[5 + 2] > terms.numbers[2] && terms.numbers[3 * 5] == BAGS - 1);
    dk_report_free(report);
    dk_model_free(model);
    dk_bags_free(adjusted);
    dk_labels_free(batch);
    dk_labels_free(labels);
}

int main(void) {
    start_watchdog();
    context = cpu_context(2);
    bags = cohort(context, BAGS, 20, 2);
    survival();
    order_and_confounders();
    dk_bags_free(bags);
    dk_context_free(context);
    return finish("study");
}
