/* Bags that borrow memory, and bags from a reader: what they give, and when they are released. */
#include "support.h"

enum { BAGS = 8, SIZE = 20, DIM = 3, ROWS = BAGS * SIZE };

typedef struct {
    double *values; /* column-major */
    int releases;
    size_t failing_bag;
} Owner;

static Owner owner(void) {
    uint64_t state = 1;
    Owner made = {filled(ROWS * DIM, 0), 0, BAGS};
    for (size_t index = 0; index < ROWS * DIM; index++) {
        made.values[index] = uniform(&state);
    }
    return made;
}

static void release(void *user_data) { ((Owner *)user_data)->releases++; }

static dk_matrix rows_of(const Owner *from, size_t first, size_t count) {
    return (dk_matrix){from->values + first, DK_F64, count, DIM, 1, ROWS};
}

static void read_bag(void *user_data, size_t bag, dk_slot *slot) {
    const Owner *from = user_data;
    dk_matrix points = rows_of(from, bag * SIZE, SIZE);
    if (bag == from->failing_bag) {
        dk_slot_fail(slot, "the disk is \xff gone");
    } else {
        dk_slot_fill(slot, &points, (const char *[]){"a", "b", "c"});
    }
}

static void read_nonsense(void *user_data, size_t bag, dk_slot *slot) {
    (void)user_data, (void)bag;
    dk_slot_fill(NULL, NULL, NULL);
    dk_slot_fail(NULL, NULL);
    dk_slot_fail(slot, NULL);
    dk_slot_fill(slot, NULL, NULL);
}

/* Makes the owner's bags in one of five ways. */
static dk_status lend(dk_context *context, int way, Owner *from, dk_bags **out) {
    static const char *const NAMES[BAGS] = {"s", "t", "u", "v", "w", "x", "y", "z"};
    uint64_t offsets[BAGS + 1] = {0};
    dk_matrix all = rows_of(from, 0, ROWS), each[BAGS];
    const char *texts[ROWS];
    double numbers[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        size_t bag = row / SIZE;
        offsets[bag + 1] = row + 1, each[bag] = rows_of(from, bag * SIZE, SIZE);
        texts[row] = NAMES[bag], numbers[row] = (double)bag;
    }
    switch (way) {
    case 0: return dk_bags_borrow(context, &all, offsets, BAGS, NULL, release, from, NULL, out);
    case 1: return dk_bags_borrow_text_ids(context, &all, texts, NULL, release, from, NULL, out);
    case 2: return dk_bags_borrow_number_ids(context, &all, numbers, NULL, release, from, NULL, out);
    case 3: return dk_bags_borrow_matrices(context, each, BAGS, NULL, release, from, NULL, out);
    default: return dk_bags_from_reader(context, BAGS, read_bag, release, from, NULL, out);
    }
}

static void a_loan_ends_with_the_last_bags(dk_context *context, int way) {
    Owner from = owner();
    dk_bags *bags, *subset;
    double copy[ROWS * DIM], before[BAGS * 2], after[BAGS * 2];
    dk_matrix_mut out = {copy, DK_F64, ROWS, DIM, 1, ROWS};
    MUST(lend(context, way, &from, &bags));
    MUST(dk_bags_subset(context, bags, (size_t[]){0, 1, 2, 3, 4, 5, 6, 7}, BAGS, &subset));
    dk_bags_free(bags);
    MUST(dk_bags_points(subset, &out));
    CHECK(from.releases == 0 && memcmp(copy, from.values, sizeof copy) == 0);

    from.values[3 * SIZE] += 1;
    FAILS(dk_bags_points(subset, &out), DK_ERROR_DATA, way == 1 ? "bag \"v\" has changed" : "3");
    from.values[3 * SIZE] = copy[3 * SIZE];

    /* A model of exact sums keeps the training points, and they are its own. */
    dk_model *model = way == 1 || way == 2 ? NULL : cohort_model(context, subset, NULL);
    dk_bags *others = cohort(context, BAGS, SIZE, DIM);
    if (model) {
        probabilities(context, model, others, before);
    }
    dk_bags_free(subset);
    CHECK(from.releases == 1);
    memset(from.values, 0, sizeof copy);
    free(from.values);
    if (model) {
        probabilities(context, model, others, after);
        CHECK(memcmp(before, after, sizeof before) == 0);
    }
    dk_model_free(model);
    dk_bags_free(others);
}

static void a_failure_ends_the_loan(dk_context *context, int way) {
    Owner from = owner();
    dk_bags *bags;
    MAKES_NOTHING(bags, lend(NULL, way, &from, &bags), DK_ERROR_ARGUMENT, "context");
    FAILS(lend(context, way, &from, NULL), DK_ERROR_ARGUMENT, "out");
    from.values[ROWS + SIZE] = NAN;
    MAKES_NOTHING(bags, lend(context, way, &from, &bags), DK_ERROR_DATA, "is missing");
    CHECK(from.releases == 3);
    free(from.values);
}

static void a_readers_failure_names_the_bag(dk_context *context) {
    Owner from = owner();
    dk_bags *bags;
    from.failing_bag = 5;
    MAKES_NOTHING(bags, lend(context, 4, &from, &bags), DK_ERROR_IO, "cannot read bag 5: the disk is");
    MAKES_NOTHING(bags, dk_bags_from_reader(context, 2, read_nonsense, NULL, NULL, NULL, &bags), DK_ERROR_ARGUMENT,
                  "cannot read bag 0: points is NULL");
    MAKES_NOTHING(bags, dk_bags_from_reader(context, 2, NULL, NULL, NULL, NULL, &bags), DK_ERROR_ARGUMENT, "read");
    MAKES_NOTHING(bags, dk_bags_from_reader(context, 0, read_bag, NULL, &from, NULL, &bags), DK_ERROR_ARGUMENT, "one bag");
    MAKES_NOTHING(bags, dk_bags_from_reader(context, SIZE_MAX, read_bag, NULL, &from, NULL, &bags), DK_ERROR_MEMORY, "bags");
    MAKES_NOTHING(bags, dk_bags_borrow_matrices(context, NULL, 0, NULL, NULL, NULL, NULL, &bags), DK_ERROR_ARGUMENT,
                  "no bags");
    free(from.values);
}

int main(void) {
    start_watchdog();
    dk_context *context = cpu_context(2);
    for (int way = 0; way < 5; way++) {
        a_loan_ends_with_the_last_bags(context, way);
        a_failure_ends_the_loan(context, way);
    }
    a_readers_failure_names_the_bag(context);
    dk_context_free(context);
    return finish("loans");
}
