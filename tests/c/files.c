/* Saving and loading: round trips, damaged files, and saves that fail. */
#include "support.h"

#include <dirent.h>
#include <signal.h>
#include <sys/stat.h>

enum { BAGS = 6 };
static const char PATH[] = "modèle.safetensors";

static dk_context *context;
static dk_bags *bags;
static dk_encoder *encoder;
static dk_model *model, *loaded;

#define NOT_LOADED(call, status, cause) MAKES_NOTHING(loaded, call, status, cause)

static bool predicts_like_the_model(dk_model *other) {
    double expected[2 * BAGS], actual[2 * BAGS];
    probabilities(context, model, bags, expected);
    probabilities(context, other, bags, actual);
    dk_model_free(other);
    return memcmp(expected, actual, sizeof actual) == 0;
}

static dk_status load_written(const char *content, size_t size) {
    FILE *file = create_file(PATH);
    CHECK(file && fwrite(content, 1, size, file) == size && fclose(file) == 0);
    return dk_model_load(PATH, &loaded);
}

static void round_trips(void) {
    MUST(dk_model_save(model, PATH));
    MUST(dk_model_load(PATH, &loaded));
    CHECK(predicts_like_the_model(loaded));

    dk_bytes *bytes;
    dk_encoder *from_file, *from_bytes;
    dk_bags *same_bags;
    MUST(dk_encoder_save(encoder, PATH));
    NOT_LOADED(dk_model_load(PATH, &loaded), DK_ERROR_FORMAT, "\"encoder\", not \"model\"");
    MUST(dk_encoder_load(PATH, &from_file));
    MUST(dk_encoder_to_bytes(from_file, &bytes));
    MUST(dk_encoder_from_bytes(dk_bytes_data(bytes), dk_bytes_size(bytes), &from_bytes));
    dk_bytes_free(bytes);
    MUST(dk_bags_to_bytes(bags, &bytes));
    MUST(dk_bags_from_bytes(dk_bytes_data(bytes), dk_bytes_size(bytes), &same_bags));
    dk_bytes_free(bytes);
    CHECK(predicts_like_the_model(cohort_model(context, same_bags, from_bytes)));
    dk_bags_free(same_bags);
    dk_encoder_free(from_bytes);
    dk_encoder_free(from_file);
}

static void damaged_files(void) {
    dk_bytes *bytes;
    MUST(dk_model_to_bytes(model, &bytes));
    size_t size = dk_bytes_size(bytes), accepted = 0;
    /* One byte in, so that the arrays are not aligned. */
    char *block = calloc(size + 2, 1), *content = memcpy(block + 1, dk_bytes_data(bytes), size);
    dk_bytes_free(bytes);
    MUST(dk_model_from_bytes(content, size, &loaded));
    CHECK(predicts_like_the_model(loaded));

    for (size_t place = 0; place < size; place += place < 16 || size - place < 32 ? 1 : 13) {
        accepted += dk_model_from_bytes(content, place, &loaded) != DK_ERROR_FORMAT;
        content[place] ^= (char)(1 << place % 7);
        accepted += dk_model_from_bytes(content, size, &loaded) != DK_ERROR_FORMAT;
        content[place] ^= (char)(1 << place % 7);
    }
    CHECK(accepted == 0);

    NOT_LOADED(load_written(content, 0), DK_ERROR_FORMAT, "cut short");
    NOT_LOADED(load_written(content, size / 2), DK_ERROR_FORMAT, "cut short");
    NOT_LOADED(load_written(content, size + 1), DK_ERROR_FORMAT, "damaged");
    NOT_LOADED(load_written("bag,CD4\np1,0.5\n", 15), DK_ERROR_FORMAT, "not saved by distkern");
    content[size - 20] ^= 1;
    NOT_LOADED(load_written(content, size), DK_ERROR_FORMAT, "checksum");
    CHECK(strstr(dk_last_error(), PATH));
    const char key[] = "version\\\":";
    strstr(content + 8, key)[strlen(key)] = '9';
    NOT_LOADED(load_written(content, size), DK_ERROR_FORMAT, "format version 9");
    free(block);
}

static void paths_that_are_not_files(void) {
    NOT_LOADED(dk_model_load("absent", &loaded), DK_ERROR_IO, "cannot read absent");
    NOT_LOADED(dk_model_load(".", &loaded), DK_ERROR_IO, "not a regular file");
    FAILS(dk_model_save(model, "absent/model"), DK_ERROR_IO, "cannot save to absent/model");
    FAILS(dk_model_save(model, "."), DK_ERROR_IO, "not a regular file");
    FAILS(dk_model_save(model, ""), DK_ERROR_IO, "cannot save");
#ifndef _WIN32
    CHECK(mkfifo("pipe", 0600) == 0);
    NOT_LOADED(dk_model_load("pipe", &loaded), DK_ERROR_IO, "not a regular file");
    FAILS(dk_encoder_save(encoder, "pipe"), DK_ERROR_IO, "not a regular file");
    unlink("pipe");
#endif
}

static size_t files_here(void) {
    size_t count = 0;
    DIR *folder = opendir(".");
    for (struct dirent *entry; (entry = readdir(folder));) {
        count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
    }
    closedir(folder);
    return count;
}

static void a_save_that_fails_midway(void) {
    MUST(dk_model_save(model, PATH));
    dk_model *other = cohort_model(context, bags, NULL);
#ifdef _WIN32
    /* Windows does not replace a file that another program holds open. */
    HANDLE reader = CreateFileW(wide_path(PATH), GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
    FAILS(dk_model_save(other, PATH), DK_ERROR_IO, "cannot save");
    CHECK(CloseHandle(reader));
#else
    /* A limit on the size of files stands in for a disk that fills up. */
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){500, usual.rlim_max});
    dk_status over_a_file = dk_model_save(other, PATH), to_a_new_file = dk_model_save(other, "new");
    setrlimit(RLIMIT_FSIZE, &usual);
    CHECK(over_a_file == DK_ERROR_IO);
    FAILS(to_a_new_file, DK_ERROR_IO, "cannot save to new: File too large");
#endif
    CHECK(files_here() == 1);
    MUST(dk_model_load(PATH, &loaded));
    CHECK(predicts_like_the_model(loaded));
    CHECK(!predicts_like_the_model(other));
}

int main(int argc, char **argv) {
    start_watchdog();
    char folder[] = "files-XXXXXX";
    if (argc != 2 || chdir(argv[1]) != 0 || !make_folder(folder) || chdir(folder) != 0) {
        fprintf(stderr, "usage: %s SCRATCH_FOLDER\n", argv[0]);
        return EXIT_FAILURE;
    }
    context = cpu_context(2);
    bags = cohort(context, BAGS, 5, 2);
    encoder = brief_encoder(context, bags);
    model = cohort_model(context, bags, encoder);

    round_trips();
    damaged_files();
    paths_that_are_not_files();
    a_save_that_fails_midway();

    CHECK(remove_file(PATH) && chdir("..") == 0 && rmdir(folder) == 0);
    dk_model_free(model);
    dk_encoder_free(encoder);
    dk_bags_free(bags);
    dk_context_free(context);
    return finish("files");
}
