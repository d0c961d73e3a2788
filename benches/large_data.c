/* Time and memory on large cohorts.
 *
 *   large_data wide BAGS POINTS DIM            a default fit to f16 points, which are borrowed if the library can
 *   large_data reader BAGS POINTS DIM CAP_MB   a default validation of f32 points from a reader, in so much address space
 *   large_data memory BAGS POINTS DIM          the same validation of bags in memory, which prints the same digest
 *
 * The points lie in clusters whose shares vary between bags, and one cluster is a little commoner in the odd bags.
 * It also builds against the first release, for `wide`. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include <distkern.h>

enum { CLUSTERS = 16, NOISE = 1 << 20 };

static size_t bag_count, size, dim, reads;
static float *centres, *noise;

static void must(dk_status status) {
    if (status != DK_OK) {
        fprintf(stderr, "%s\n", dk_last_error());
        exit(EXIT_FAILURE);
    }
}

static void *allocate(size_t count, size_t width) {
    void *memory = calloc(count, width);
    if (!memory) {
        perror("large_data");
        exit(EXIT_FAILURE);
    }
    return memory;
}

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double peak_megabytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss * 1024 / 1e6;
}

static double uniform(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (double)(*state >> 11) / 9007199254740992.0;
}

static float *bell_shaped(size_t count, uint64_t state) {
    float *values = allocate(count, sizeof *values);
    for (size_t index = 0; index < count; index++) {
        for (int term = 0; term < 12; term++) {
            values[index] += (float)(uniform(&state) - 0.5);
        }
    }
    return values;
}

/* Each point is its cluster's centre plus two stretches of one table of noise, so a bag is quick to make again. */
static void make_bag(size_t bag, float *points) {
    uint64_t state = 0x9e3779b97f4a7c15u * (bag + 1);
    double ends[CLUSTERS], total = 0;
    for (size_t cluster = 0; cluster < CLUSTERS; cluster++) {
        ends[cluster] = total += 0.5 + uniform(&state) + (cluster == 0 && bag % 2 ? 0.5 : 0);
    }
    for (float *point = points; point < points + size * dim; point += dim) {
        size_t cluster = 0;
        for (double share = total * uniform(&state); share > ends[cluster]; cluster++) {
        }
        const float *first = noise + (size_t)(NOISE * uniform(&state));
        const float *second = noise + (size_t)(NOISE * uniform(&state));
        for (size_t feature = 0; feature < dim; feature++) {
            point[feature] = centres[cluster * dim + feature] + 0.7f * (first[feature] + second[feature]);
        }
    }
}

/* Rounds toward zero. The values are far from overflowing. */
static uint16_t half(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    int32_t magnitude = (int32_t)(bits >> 13 & 0x3ffff) - (112 << 10);
    return (uint16_t)((bits >> 16 & 0x8000) | (uint32_t)(magnitude < 1 << 10 ? 0 : magnitude));
}

static dk_bags *in_memory(dk_context *context, const void *values, int32_t dtype) {
    dk_bags *bags;
    dk_matrix points = {values, dtype, bag_count * size, dim, (ptrdiff_t)dim, 1};
    uint64_t *offsets = allocate(bag_count + 1, sizeof *offsets);
    for (size_t bag = 0; bag <= bag_count; bag++) {
        offsets[bag] = bag * size;
    }
#if DK_ABI_VERSION > 1
    must(dk_bags_borrow(context, &points, offsets, bag_count, NULL, NULL, NULL, NULL, &bags));
#else
    must(dk_bags_new(context, &points, offsets, bag_count, NULL, NULL, &bags));
#endif
    free(offsets);
    return bags;
}

static void fit_wide(dk_context *context, const dk_labels *labels) {
    float *bag = allocate(size * dim, sizeof *bag);
    uint16_t *values = allocate(bag_count * size * dim, sizeof *values);
    for (size_t index = 0; index < bag_count; index++) {
        make_bag(index, bag);
        for (size_t value = 0; value < size * dim; value++) {
            values[index * size * dim + value] = half(bag[value]);
        }
    }
    free(bag);
    double input = (double)(bag_count * size * dim * sizeof *values) / 1e6;
    double wall = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
    dk_model *model;
    must(dk_fit_model(context, in_memory(context, values, DK_F16), labels, NULL, NULL, &model));
    printf("bags and fit: %.1f s, %.1f s of CPU; input %.0f MB; peak %.0f MB, which is %.1f%% more\n",
           seconds(CLOCK_MONOTONIC) - wall, seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu, input, peak_megabytes(),
           100 * (peak_megabytes() / input - 1));
}

#if DK_ABI_VERSION > 1
static void read_bag(void *buffer, size_t bag, dk_slot *slot) {
    reads++;
    make_bag(bag, buffer);
    dk_slot_fill(slot, &(dk_matrix){buffer, DK_F32, size, dim, (ptrdiff_t)dim, 1}, NULL);
}

static const double *entry(const dk_report *report, const char *name) {
    dk_entry found;
    must(dk_report_find(report, name, &found));
    return found.numbers;
}

static void validate(dk_context *context, const dk_labels *labels, int has_reader) {
    float *values = allocate((has_reader ? 1 : bag_count) * size * dim, sizeof *values);
    for (size_t bag = 0; !has_reader && bag < bag_count; bag++) {
        make_bag(bag, values + bag * size * dim);
    }
    double wall = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
    dk_bags *bags = has_reader ? NULL : in_memory(context, values, DK_F32);
    if (has_reader) {
        must(dk_bags_from_reader(context, bag_count, read_bag, NULL, values, NULL, &bags));
    }
    dk_report *report;
    must(dk_cross_validate(context, bags, labels, NULL, NULL, &report));
    const unsigned char *bytes = (const unsigned char *)entry(report, "predictions");
    uint32_t digest = 0;
    for (size_t byte = 0; byte < 2 * bag_count * sizeof(double); byte++) {
        digest = 31 * digest + bytes[byte];
    }
    printf("bags and validation: %.1f s, %.1f s of CPU; peak %.0f MB; %.1f reads of each bag; AUC %.3f; digest %08x\n",
           seconds(CLOCK_MONOTONIC) - wall, seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu, peak_megabytes(),
           (double)reads / (double)bag_count, entry(report, "auc")[0], (unsigned)digest);
}
#endif

int main(int count, char **arguments) {
    if (count < 5) {
        fputs("usage: large_data wide|reader|memory BAGS POINTS DIM [CAP_MB]\n", stderr);
        return EXIT_FAILURE;
    }
    bag_count = strtoul(arguments[2], NULL, 10), size = strtoul(arguments[3], NULL, 10);
    dim = strtoul(arguments[4], NULL, 10);
    rlim_t cap = count > 5 ? strtoul(arguments[5], NULL, 10) * 1000000 : 0;
    if (cap > 0 && setrlimit(RLIMIT_AS, &(struct rlimit){cap, cap}) != 0) {
        perror("large_data");
        return EXIT_FAILURE;
    }
    centres = bell_shaped(CLUSTERS * dim, 1), noise = bell_shaped(NOISE + dim, 2);
    const char **classes = allocate(bag_count, sizeof *classes);
    for (size_t bag = 0; bag < bag_count; bag++) {
        classes[bag] = bag % 2 ? "odd" : "even";
    }
    dk_context *context;
    dk_labels *labels;
    must(dk_context_new(NULL, &context));
    must(dk_labels_texts(classes, bag_count, &labels));
    if (strcmp(arguments[1], "wide") == 0) {
        fit_wide(context, labels);
    }
#if DK_ABI_VERSION > 1
    else {
        validate(context, labels, strcmp(arguments[1], "reader") == 0);
    }
#endif
    return EXIT_SUCCESS;
}
