/* distkern: learning from bags of samples. Generated from src/ffi by `make generated`; do not edit.
 *
 * Failure   A function that returns dk_status leaves its inputs usable and its output matrices unchanged when
 *           it fails, and sets a new handle to NULL. dk_last_error() then names the cause.
 * Pointers  Each is NULL, or is valid for the extent that its function states until the call returns; the
 *           library keeps none but loans. An output overlaps no other argument. Text is UTF-8 and ends in NUL.
 *           NULL for dk_options means the defaults.
 * Loans     What a function takes on loan must stay valid and unchanged until its release callback is called.
 * Handles   Each has a _free function, which accepts NULL. Handles may be freed in any order.
 * Threads   Any handle may be used by many threads at once, except while a _set_ or _add function changes it.
 * Callbacks They run on the calling thread only, must stay valid as long as the options that hold them,
 *           and must return normally: no exception or longjmp may leave them.
 */

#ifndef DISTKERN_H
#define DISTKERN_H

#include <stddef.h>
#include <stdint.h>

/**
 * Compressed rows: `bags` holds `n_bags + 1` offsets into `items` and `counts`.
 */
#define DK_SPARSE_CSR 1

/**
 * Compressed columns: `items` holds `n_items + 1` offsets into `bags` and `counts`.
 */
#define DK_SPARSE_CSC 2

/**
 * `bags` and `items` each hold a position for every entry.
 */
#define DK_SPARSE_TRIPLETS 3

/**
 * Rises when functions are added. None is ever changed or removed.
 */
#define DK_ABI_VERSION 2

/**
 * `double`.
 */
#define DK_F64 1

/**
 * `float`.
 */
#define DK_F32 2

/**
 * IEEE half precision. Input only.
 */
#define DK_F16 3

/**
 * bfloat16. Input only.
 */
#define DK_BF16 4

/**
 * Bags of weighted points. They are immutable, and clones and subsets share their storage.
 *
 * In count bags each point is an item, and has that item's coordinates, or none.
 */
typedef struct dk_bags dk_bags;

/**
 * The embeddings of a cohort that is read one chunk at a time. Bags of one name are parts of one bag.
 */
typedef struct dk_chunks dk_chunks;

/**
 * A distance between bags, with all that it chose from data. `docs/kernels.md` defines the methods.
 */
typedef struct dk_comparison dk_comparison;

/**
 * Threads and a device. Calls from several threads may share one context, and it survives a fork.
 */
typedef struct dk_context dk_context;

/**
 * A fitted network or table, with the kernel that it was trained for and all that resuming needs.
 */
typedef struct dk_encoder dk_encoder;

typedef struct dk_kernel dk_kernel;

/**
 * An outcome for each bag: by position, or by id with [`Self::with_ids`].
 */
typedef struct dk_labels dk_labels;

/**
 * A fitted map from bags to vectors of one length, whose inner products approximate the Gram.
 */
typedef struct dk_landmarks dk_landmarks;

/**
 * A fitted model of classes, numbers or survival times.
 */
typedef struct dk_model dk_model;

/**
 * Named settings and callbacks for a call. `docs/options.md` lists the names.
 */
typedef struct dk_options dk_options;

/**
 * Populations of points, or items, whose shares of the bags differ with an outcome.
 */
typedef struct dk_populations dk_populations;

/**
 * Takes the points of one bag from a reader.
 */
typedef struct dk_slot dk_slot;

/**
 * The saved form of a model, an encoder, landmarks or bags.
 */
typedef struct dk_bytes dk_bytes;

/**
 * Named facts about a call or a handle. `docs/c-abi.md` lists the entries.
 */
typedef struct dk_report dk_report;

/**
 * `DK_OK`, or the class of a failure. `dk_last_error` has its message.
 */
typedef int32_t dk_status;

/**
 * An output matrix of `DK_F64` or `DK_F32`, laid out like `dk_matrix`. A failed call leaves it unchanged.
 */
typedef struct {
  void *data;
  int32_t dtype;
  size_t rows;
  size_t cols;
  ptrdiff_t row_stride;
  ptrdiff_t col_stride;
} dk_matrix_mut;

/**
 * An input matrix. Element (i, j) is `data[i * row_stride + j * col_stride]`: strides count elements,
 * and may be negative.
 */
typedef struct {
  const void *data;
  int32_t dtype;
  size_t rows;
  size_t cols;
  ptrdiff_t row_stride;
  ptrdiff_t col_stride;
} dk_matrix;

/**
 * Told, exactly once, that the library has no more use for what bags borrowed, or for their reader. That happens in
 * the `dk_bags_free` of the last bags that share it, or already in the call that makes them if that fails or copies.
 */
typedef void (*dk_release_callback)(void *user_data);

/**
 * Told what a call is doing and what share of it is done, at its start and then about 20 times a second.
 * Returning anything but 0 cancels the call.
 */
typedef int32_t (*dk_progress_callback)(void *user_data, const char *stage, double fraction);

/**
 * Told of something that did not stop the call, but that its user should know.
 */
typedef void (*dk_warning_callback)(void *user_data, const char *message);

/**
 * Asked for the bag at a zero-based position. It answers with `dk_slot_fill` or `dk_slot_fail`, and must give the same
 * points each time. The slot is valid until it returns, and on its thread.
 */
typedef void (*dk_read_callback)(void *user_data, size_t bag, dk_slot *slot);

/**
 * One entry of a report: `count` numbers, or `count` texts. The other pointer is NULL.
 * Everything that it points to lives as long as the report.
 */
typedef struct {
  const char *name;
  const double *numbers;
  const char *const *texts;
  size_t count;
} dk_entry;

/**
 * One axis of an entry: what runs along it, such as "bag", and how many positions it has. `labels` is NULL,
 * or has a text for each position.
 */
typedef struct {
  const char *name;
  size_t len;
  const char *const *labels;
} dk_dimension;

/**
 * The `rank` axes of an entry, of which the last runs fastest. Their lengths multiply to the entry's count.
 * A single value or a plain list has rank 0. Everything that it points to lives as long as the report.
 */
typedef struct {
  const dk_dimension *dimensions;
  size_t rank;
} dk_shape;

/**
 * Success.
 */
#define DK_OK 0

/**
 * A null pointer, a wrong shape, or arguments that do not belong together.
 */
#define DK_ERROR_ARGUMENT 1

/**
 * An unknown option, one that the call does not use, or a bad value.
 */
#define DK_ERROR_OPTION 2

/**
 * Points, weights, ids or labels that cannot be used.
 */
#define DK_ERROR_DATA 3

/**
 * The work needs more memory than there is, or exceeds a stated limit.
 */
#define DK_ERROR_MEMORY 4

/**
 * The progress callback asked to stop.
 */
#define DK_ERROR_CANCELLED 5

/**
 * A file could not be read or written.
 */
#define DK_ERROR_IO 6

/**
 * Saved bytes are damaged, of another kind, or from a newer version.
 */
#define DK_ERROR_FORMAT 7

/**
 * The requested device or instruction set is missing or failed.
 */
#define DK_ERROR_DEVICE 8

/**
 * A factorisation failed, or training diverged.
 */
#define DK_ERROR_NUMERICAL 9

/**
 * A bug in distkern. The handles are still usable.
 */
#define DK_ERROR_INTERNAL 10

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The same bags with one more covariate, such as age, which models fitted to them will use. `values` holds one
 * number, text or flag for each bag, and is matched to the bags as labels are. The points are shared.
 */
dk_status dk_bags_with_covariate(dk_context *context,
                                 const dk_bags *bags,
                                 const char *name,
                                 const dk_labels *values,
                                 dk_bags **out);

/**
 * Like `dk_bags_with_covariate`, for a confounder such as the batch. Tests, the map and populations remove its
 * effect, and a model that is fitted to these bags is kept from relying on it. New bags need not have it.
 */
dk_status dk_bags_with_confounder(dk_context *context,
                                  const dk_bags *bags,
                                  const char *name,
                                  const dk_labels *values,
                                  dk_bags **out);

/**
 * Scores a model on a cohort that it was not fitted to. Takes the options of `assess`. The report has the measures
 * of a cross-validation and the "brier" score, each with its interval, the "calibration" curve and the "predictions".
 */
dk_status dk_assess(dk_context *context,
                    const dk_model *model,
                    const dk_bags *bags,
                    const dk_labels *labels,
                    const dk_options *options,
                    dk_report **out);

/**
 * Estimates how well `dk_fit_model` with these arguments would predict new bags. Everything is fitted afresh in
 * each fold, `encoder` too, which may be NULL. Takes the options of `cross_validate`. The report has each measure
 * with its interval, the same for simpler models, the paired differences from those, and the held-out predictions;
 * `docs/c-abi.md` lists its entries.
 */
dk_status dk_cross_validate(dk_context *context,
                            const dk_bags *bags,
                            const dk_labels *labels,
                            const dk_encoder *encoder,
                            const dk_options *options,
                            dk_report **out);

/**
 * A score for each point, from the linear model of the points that best follows the model's scores. The weighted
 * mean over a bag is the bag's own score, at average covariates.
 * `out` has the rows of `dk_bags_points` or `dk_bags_entries`, and a column for each class or output.
 * Takes the options of `explain`.
 */
dk_status dk_explain(dk_context *context,
                     const dk_model *model,
                     const dk_bags *bags,
                     const dk_options *options,
                     const dk_matrix_mut *out);

/**
 * How much of the spread of the model's scores for `bags` is lost when each feature is shuffled among the points.
 * Takes the options of `feature_importance`.
 * The report has "importance" by "features", and "covariate_importance" by "covariates". The entries
 * that add "_interval" to those names have the estimate and the ends of its interval.
 * If the model sees items, through a table or without coordinates, the features are the items of `bags`.
 */
dk_status dk_feature_importance(dk_context *context,
                                const dk_model *model,
                                const dk_bags *bags,
                                const dk_options *options,
                                dk_report **out);

/**
 * Kernel PCA of the bags. `encoder` may be NULL. Takes the options of `map_bags`. The report has "coordinates",
 * bags x dimensions by row, the share of variance that each axis "explained", and on request "distances".
 */
dk_status dk_map_bags(dk_context *context,
                      const dk_bags *bags,
                      const dk_encoder *encoder,
                      const dk_options *options,
                      dk_report **out);

/**
 * A permutation test that the two bags of `pair` come from one distribution. `encoder` may be NULL.
 * Takes the options of `test_bags`. The report has the "statistic", which is HSIC over its sampling noise, its
 * "null" values, the "p_value" and the number of "distinct_shuffles".
 */
dk_status dk_test_bags(dk_context *context,
                       const dk_bags *pair,
                       const dk_encoder *encoder,
                       const dk_options *options,
                       dk_report **out);

/**
 * Like `dk_test_bags`, for the null that the bags' distributions have nothing to do with their labels, once
 * the bags' covariates are allowed for. The report names those "covariates", confounders included, and
 * has the effect size of each of the "terms". Takes the options of `test_groups`.
 */
dk_status dk_test_groups(dk_context *context,
                         const dk_bags *bags,
                         const dk_labels *labels,
                         const dk_encoder *encoder,
                         const dk_options *options,
                         dk_report **out);

/**
 * Copies points, one in each row, into bags. Bag i is the rows from `offsets[i]` up to `offsets[i + 1]`, so
 * `offsets` has `n_bags + 1` entries. `weights` is NULL or has one for each row; each bag's are scaled to
 * sum to 1. Takes the options of `bags`, such as "feature_names".
 */
dk_status dk_bags_new(dk_context *context,
                      const dk_matrix *points,
                      const uint64_t *offsets,
                      size_t n_bags,
                      const double *weights,
                      const dk_options *options,
                      dk_bags **out);

/**
 * Like `dk_bags_new`, with a bag id for each row. Rows may be interleaved. Bags come in order of first
 * appearance and are named by their ids, so their labels need ids too.
 */
dk_status dk_bags_from_text_ids(dk_context *context,
                                const dk_matrix *points,
                                const char *const *ids,
                                const double *weights,
                                const dk_options *options,
                                dk_bags **out);

/**
 * Like `dk_bags_from_text_ids`, with numbers as ids. The bags' names are those numbers in decimal.
 */
dk_status dk_bags_from_number_ids(dk_context *context,
                                  const dk_matrix *points,
                                  const double *ids,
                                  const double *weights,
                                  const dk_options *options,
                                  dk_bags **out);

/**
 * Like `dk_bags_new`, with one matrix for each bag, all of one dtype. `weights` runs through their rows in turn.
 */
dk_status dk_bags_from_matrices(dk_context *context,
                                const dk_matrix *matrices,
                                size_t n_bags,
                                const double *weights,
                                const dk_options *options,
                                dk_bags **out);

/**
 * Joins `n` panels, such as the tubes of each patient, into bags that models, tests and the map take as one. Each panel
 * is bags of points or of counts with features of its own, and has one of `names`. Bags are matched by name, or by
 * position if no panel names them, and come in the order of the first panel. The result shares the panels' points, and
 * may outlive them. Takes the options of `panels`.
 */
dk_status dk_bags_from_panels(dk_context *context,
                              const dk_bags *const *panels,
                              const char *const *names,
                              size_t n,
                              const dk_options *options,
                              dk_bags **out);

/**
 * One panel of bags from `dk_bags_from_panels`, for a call that takes just one, such as `dk_gram` or `dk_explain`.
 * It shares their points and covariates, and may outlive them.
 */
dk_status dk_bags_panel(const dk_bags *bags,
                        const char *name,
                        dk_bags **out);

/**
 * The bags at `n` zero-based positions, which may repeat. They share the points, and may outlive `bags`.
 */
dk_status dk_bags_subset(dk_context *context,
                         const dk_bags *bags,
                         const size_t *positions,
                         size_t n,
                         dk_bags **out);

/**
 * The number of bags; 0 for NULL.
 */
size_t dk_bags_count(const dk_bags *bags);

/**
 * The number of points in all bags together; 0 for NULL.
 */
size_t dk_bags_point_count(const dk_bags *bags);

/**
 * The number of features; 0 for NULL, for count bags without item coordinates, and for bags with panels.
 */
size_t dk_bags_dim(const dk_bags *bags);

/**
 * Reports the bags' sizes, names and features; for count bags also "items", "item_kernel" and "item_names".
 */
dk_status dk_bags_describe(const dk_bags *bags, dk_report **out);

/**
 * Copies the points to `out`, points x features: in the rows that they came in, or bag after bag for a subset.
 */
dk_status dk_bags_points(const dk_bags *bags,
                         const dk_matrix_mut *out);

/**
 * Frees bags.
 */
void dk_bags_free(dk_bags *bags);

/**
 * Like `dk_bags_new`, but the points are not copied. The elements of `points` are on loan until `release` is called,
 * which may be NULL. All other arguments are copied. So are points that have missing values or "text_features", after
 * which the loan ends at once.
 */
dk_status dk_bags_borrow(dk_context *context,
                         const dk_matrix *points,
                         const uint64_t *offsets,
                         size_t n_bags,
                         const double *weights,
                         dk_release_callback release,
                         void *user_data,
                         const dk_options *options,
                         dk_bags **out);

/**
 * `dk_bags_from_text_ids`, with the points on loan as in `dk_bags_borrow`.
 */
dk_status dk_bags_borrow_text_ids(dk_context *context,
                                  const dk_matrix *points,
                                  const char *const *ids,
                                  const double *weights,
                                  dk_release_callback release,
                                  void *user_data,
                                  const dk_options *options,
                                  dk_bags **out);

/**
 * `dk_bags_from_number_ids`, with the points on loan as in `dk_bags_borrow`.
 */
dk_status dk_bags_borrow_number_ids(dk_context *context,
                                    const dk_matrix *points,
                                    const double *ids,
                                    const double *weights,
                                    dk_release_callback release,
                                    void *user_data,
                                    const dk_options *options,
                                    dk_bags **out);

/**
 * `dk_bags_from_matrices`, with the elements of every matrix on loan as in `dk_bags_borrow`.
 */
dk_status dk_bags_borrow_matrices(dk_context *context,
                                  const dk_matrix *matrices,
                                  size_t n_bags,
                                  const double *weights,
                                  dk_release_callback release,
                                  void *user_data,
                                  const dk_options *options,
                                  dk_bags **out);

/**
 * Starts to merge the embeddings of a cohort that is read one chunk at a time.
 */
dk_status dk_chunks_new(dk_chunks **out);

/**
 * Adds a chunk's rows from `dk_embed`, with a name and a total for each. Bags of one name are parts of one bag. If
 * `names` is NULL for every chunk, each row is a whole bag. A total is the part's number of points or total weight;
 * it may be NaN for a bag that comes whole, and NULL is NaN for all. `dk_bags_describe` reports the "names" and
 * "totals" of a chunk, where it knows them.
 * `rows` is NULL, or a column that receives the zero-based row of each part's bag in `dk_chunks_embeddings`.
 */
dk_status dk_chunks_add(dk_chunks *chunks,
                        const dk_matrix *embedded,
                        const char *const *names,
                        const double *totals,
                        const dk_matrix_mut *rows);

/**
 * Reports the number of "bags" so far and of "landmarks", and the bags' "names" in order of first appearance.
 */
dk_status dk_chunks_describe(const dk_chunks *chunks, dk_report **out);

/**
 * Writes each bag's embedding, the weighted mean of its parts. `out` is bags x landmarks.
 */
dk_status dk_chunks_embeddings(const dk_chunks *chunks, const dk_matrix_mut *out);

/**
 * Frees merged chunks.
 */
void dk_chunks_free(dk_chunks *chunks);

/**
 * Checks the column names of `n_tables` tables, before a caller puts them in one order to make bags of them. Table i
 * has the `names` from `offsets[i]` up to `offsets[i + 1]`, and an error calls it `owners[i]`, such as "bag 3". All
 * must have the `wanted` columns or, if `n_wanted` is 0, the same columns in any order. The error blames the table
 * that is unlike most, and points out names that differ only by spaces.
 */
dk_status dk_check_columns(const char *const *names,
                           const uint64_t *offsets,
                           const char *const *owners,
                           size_t n_tables,
                           const char *const *wanted,
                           size_t n_wanted);

/**
 * Reports how distinct the bags are, with `inner` between points and `outer` between bags: the falling
 * "spectrum" of K / tr K; its Renyi "entropy" of each of the "orders", and its "von_neumann_entropy"; the
 * distributional "variance", which is "mean_squared_norm" less "mixture_squared_norm"; and the "bag_variances"
 * in feature space. A bandwidth that `outer` lacks is the median distance between the bags, and "outer" has the
 * kernel that was used. Takes the options of `diagnostics`.
 */
dk_status dk_diagnostics(dk_context *context,
                         const dk_kernel *inner,
                         const dk_kernel *outer,
                         const dk_bags *bags,
                         const dk_options *options,
                         dk_report **out);

/**
 * Fits a distance between bags. `method` is "sliced_wasserstein1", "sliced_wasserstein2", "fisher", "density" or
 * "hausdorff". What it chooses (directions, a mixture, a width) is kept, so that all its distances agree.
 * Takes the options of `fit_comparison`.
 */
dk_status dk_fit_comparison(dk_context *context,
                            const dk_bags *bags,
                            const char *method,
                            const dk_options *options,
                            dk_comparison **out);

/**
 * The distances between the bags of `a` (rows) and of `b` (columns). NULL for `b` means `a`, and halves the work.
 * Named features are matched to those that the comparison was fitted on. Takes the options of `compare`.
 */
dk_status dk_compare(dk_context *context,
                     const dk_comparison *comparison,
                     const dk_bags *a,
                     const dk_bags *b,
                     const dk_options *options,
                     const dk_matrix_mut *out);

/**
 * Reports a comparison's "method", "dim" and any "features", and what it chose: "directions" and
 * "direction_vectors"; "components", "component_weights", "component_means" and "component_deviations"; or "width".
 */
dk_status dk_comparison_describe(const dk_comparison *comparison,
                                 dk_report **out);

/**
 * Frees a comparison.
 */
void dk_comparison_free(dk_comparison *comparison);

/**
 * Makes a context, with the options of `context`: "threads", "device" and others.
 */
dk_status dk_context_new(const dk_options *options, dk_context **out);

/**
 * Reports the device and the threads that a context uses.
 */
dk_status dk_context_describe(dk_context *context, dk_report **out);

/**
 * Frees a context. Handles that were made with it stay usable with any other.
 */
void dk_context_free(dk_context *context);

/**
 * Copies a bags x items matrix of counts, or of any weights that are not negative, into count bags. Give the
 * items `coordinates` (items x features), or an `item_kernel` (items x items), or NULL for both, which makes
 * the kernel between items the identity. Takes the options of `count_bags`, such as "item_names".
 */
dk_status dk_count_bags_dense(dk_context *context,
                              const dk_matrix *counts,
                              const dk_matrix *coordinates,
                              const dk_matrix *item_kernel,
                              const dk_options *options,
                              dk_bags **out);

/**
 * Like `dk_count_bags_dense`, for a sparse matrix with `n_entries` entries in one of the `DK_SPARSE_` layouts.
 * Positions and offsets count from 0. Entries may be in any order, and repeated ones add. NULL for `counts`
 * means that each entry counts 1.
 */
dk_status dk_count_bags_sparse(dk_context *context,
                               int32_t layout,
                               size_t n_bags,
                               size_t n_items,
                               size_t n_entries,
                               const uint64_t *bags,
                               const uint64_t *items,
                               const double *counts,
                               const dk_matrix *coordinates,
                               const dk_matrix *item_kernel,
                               const dk_options *options,
                               dk_bags **out);

/**
 * Like `dk_count_bags_sparse`, for a long table of `n_rows` rows with a bag id, an item id and a count. Give
 * each column of ids as text or as numbers, and NULL for the other. Bags come in order of first appearance and
 * are named by their ids, so their labels need ids too. With `coordinates` or an `item_kernel`, the option
 * "item_names" gives the id of each of its rows.
 */
dk_status dk_count_bags_from_ids(dk_context *context,
                                 size_t n_rows,
                                 const char *const *bag_texts,
                                 const double *bag_numbers,
                                 const char *const *item_texts,
                                 const double *item_numbers,
                                 const double *counts,
                                 const dk_matrix *coordinates,
                                 const dk_matrix *item_kernel,
                                 const dk_options *options,
                                 dk_bags **out);

/**
 * Copies the entries of count bags to `out`, `dk_bags_point_count` x 2, bag after bag: the zero-based position of
 * each one's item, and its weight. Results with a row for each point, such as `dk_explain`'s, have these rows.
 */
dk_status dk_bags_entries(const dk_bags *bags,
                          const dk_matrix_mut *out);

/**
 * Learns, without labels, a map of the points to the unit sphere under which the bags are as distinct as
 * they can be. Points get a network, and count bags a table. Takes the options of `fit_encoder`; with
 * "when_stopped" set to "keep", a call that is cancelled while it trains returns `DK_OK` and the encoder so far.
 */
dk_status dk_fit_encoder(dk_context *context,
                         const dk_bags *bags,
                         const dk_options *options,
                         dk_encoder **out);

/**
 * A copy of `encoder`, trained further with its own settings. On the same bags, the result has the same bits
 * as one run that was never stopped. Takes the options of `resume_encoder`.
 */
dk_status dk_resume_encoder(dk_context *context,
                            const dk_encoder *encoder,
                            const dk_bags *bags,
                            const dk_options *options,
                            dk_encoder **out);

/**
 * A table encoder's items, each as a bag of one point that has the item's name. `dk_bags_points` of them gives
 * the encoded items, zero for those unseen in training, and `dk_gram` under `dk_encoder_kernel` the learned
 * item kernel.
 */
dk_status dk_encoder_items(const dk_encoder *encoder,
                           dk_bags **out);

/**
 * The same bags with their points encoded. A table leaves out the items that it did not see in training.
 */
dk_status dk_encode(dk_context *context,
                    const dk_encoder *encoder,
                    const dk_bags *bags,
                    const dk_options *options,
                    dk_bags **out);

/**
 * The kernel between encoded points that the encoder was trained for.
 */
dk_status dk_encoder_kernel(const dk_encoder *encoder, dk_kernel **out);

/**
 * Reports an encoder's shape and settings, the "loss" and "entropy" of each training step, and the diagnostics
 * that docs/c-abi.md lists.
 */
dk_status dk_encoder_describe(const dk_encoder *encoder,
                              dk_report **out);

/**
 * Frees an encoder. A model keeps its own copy.
 */
void dk_encoder_free(dk_encoder *encoder);

/**
 * G between the bags of `a` (rows) and of `b` (columns): the weighted mean of the kernel over their pairs of
 * points. NULL for `b` means `a`, and halves the work. Named features of `a` are matched to those of `b`.
 * Takes the options of `gram`: it is exact unless "tolerance" is set. `report` may be NULL; it has the "route"
 * ("exact" or "landmarks"), the number of "landmarks" and the "estimated_error" of D.
 */
dk_status dk_gram(dk_context *context,
                  const dk_kernel *kernel,
                  const dk_bags *a,
                  const dk_bags *b,
                  const dk_options *options,
                  const dk_matrix_mut *out,
                  dk_report **report);

/**
 * `dk_gram` for 1 to 64 kernels in one pass over the pairs. `outs` has a matrix for each kernel.
 * Takes the options of `grams`.
 */
dk_status dk_grams(dk_context *context,
                   const dk_kernel *const *kernels,
                   size_t n_kernels,
                   const dk_bags *a,
                   const dk_bags *b,
                   const dk_options *options,
                   const dk_matrix_mut *outs,
                   dk_report **report);

/**
 * The diagonal of `dk_gram` of `bags`, without the rest. `out` is bags x 1. Takes the options of `self_terms`.
 */
dk_status dk_self_terms(dk_context *context,
                        const dk_kernel *kernel,
                        const dk_bags *bags,
                        const dk_options *options,
                        const dk_matrix_mut *out,
                        dk_report **report);

/**
 * Like `dk_gram`, but the distance sqrt(G_ii + G_jj - 2 G_ij), the maximum mean discrepancy.
 * Takes the options of `distances`.
 */
dk_status dk_distances(dk_context *context,
                       const dk_kernel *kernel,
                       const dk_bags *a,
                       const dk_bags *b,
                       const dk_options *options,
                       const dk_matrix_mut *out,
                       dk_report **report);

/**
 * The gradient of sum(upstream * G) in the points, where G is what `dk_gram` gives for the same arguments.
 * Each gradient is laid out like `dk_bags_points`. `gradient_b` may be NULL, and must be if `b` is.
 * Takes the options of `gram_backward`.
 */
dk_status dk_gram_backward(dk_context *context,
                           const dk_kernel *kernel,
                           const dk_bags *a,
                           const dk_bags *b,
                           const dk_matrix *upstream,
                           const dk_options *options,
                           const dk_matrix_mut *gradient_a,
                           const dk_matrix_mut *gradient_b,
                           dk_report **report);

/**
 * The training loss of the points as given, with `inner` between points and `outer` between bags.
 * `gradient` is NULL, or is laid out like `dk_bags_points`. Takes the options of `entropy_loss`, where
 * "logdet" is 0 by default. The report has the "entropy" of the bags.
 */
dk_status dk_entropy_loss(dk_context *context,
                          const dk_kernel *inner,
                          const dk_kernel *outer,
                          const dk_bags *bags,
                          const dk_options *options,
                          double *loss,
                          const dk_matrix_mut *gradient,
                          dk_report **report);

/**
 * The `DK_ABI_VERSION` of the library that is loaded.
 */
uint32_t dk_abi_version(void);

/**
 * The library's release, such as "0.1.0".
 */
const char *dk_version(void);

/**
 * The message of this thread's latest failure, valid until its next one. Never NULL.
 */
const char *dk_last_error(void);

/**
 * The kernel exp(-r^2 / (2 bandwidth^2)) at distance r. The bandwidth is from 1e-100 to 1e100.
 */
dk_status dk_kernel_gaussian(double bandwidth, dk_kernel **out);

/**
 * A kernel from text such as "matern52(bandwidth=2)", "gaussian(bandwidth=1 2 4)" with a bandwidth for each
 * feature, or "0.5*cauchy(1) + linear". `docs/kernels.md` lists the families. A kernel whose bandwidth is
 * left out is for `dk_fit_kernel` and `dk_fit_model`, which choose one.
 */
dk_status dk_kernel_parse(const char *notation, dk_kernel **out);

/**
 * The sum of `n` kernels, times `weights`. A weight is 0, which leaves its kernel out, or from 1e-100 to 1e100, and
 * at least one is above 0. NULL weights are all 1.
 */
dk_status dk_kernel_sum(const dk_kernel *const *kernels,
                        const double *weights,
                        size_t n,
                        dk_kernel **out);

/**
 * The option "kernel", Gaussian by default, with any bandwidth that it lacks set to half the median distance
 * between the distinct points of `bags`. Fit it to the training bags, and use the same one for new bags.
 */
dk_status dk_fit_kernel(dk_context *context,
                        const dk_bags *bags,
                        const dk_options *options,
                        dk_kernel **out);

/**
 * Reports the "kernel" as text, which `dk_kernel_parse` reads back exactly and options take, and its terms.
 */
dk_status dk_kernel_describe(const dk_kernel *kernel, dk_report **out);

/**
 * Frees a kernel.
 */
void dk_kernel_free(dk_kernel *kernel);

/**
 * Numeric labels: a row for each bag and a column for each output. Several columns of 0 and 1 are yes/no labels.
 * NaN is a missing value; a bag whose label is missing is left out, with a warning.
 */
dk_status dk_labels_numbers(const dk_matrix *values,
                            dk_labels **out);

/**
 * Survival times with right censoring: a row for each bag, with its time, and 1 if its event was seen at that time
 * or 0 if it was censored. NaN is a missing value.
 */
dk_status dk_labels_survival(const dk_matrix *values,
                             dk_labels **out);

/**
 * `n` class names. NULL or empty text is a missing value.
 */
dk_status dk_labels_texts(const char *const *values, size_t n, dk_labels **out);

/**
 * `n` logical labels: 0 is the class "false", above 0 is "true", and below 0 is a missing value.
 */
dk_status dk_labels_flags(const int32_t *values, size_t n, dk_labels **out);

/**
 * Gives each of the `n` labels its bag's id. They are then joined to named bags by id, so they may be in
 * any order, repeat, and cover other bags too. Ids that spell the same number match. Bags without names are
 * then an error.
 */
dk_status dk_labels_set_ids(dk_labels *labels, const char *const *ids, size_t n);

/**
 * Says that the classes have an order: that of the `n` `classes`, from the lowest. Some may be those of no bag.
 */
dk_status dk_labels_set_order(dk_labels *labels,
                              const char *const *classes,
                              size_t n);

/**
 * Names the `n` columns of numeric labels.
 */
dk_status dk_labels_set_output_names(dk_labels *labels, const char *const *names, size_t n);

/**
 * Gives each bag a group, such as its patient. No split inside a fit separates a group. `groups` is another
 * handle, which is copied, and is matched to the bags as labels are.
 */
dk_status dk_labels_set_groups(dk_labels *labels, const dk_labels *groups);

/**
 * Gives each bag a weight above 0 in the loss. `weights` holds numbers, and is copied and matched like `groups`.
 */
dk_status dk_labels_set_weights(dk_labels *labels,
                                const dk_labels *weights);

/**
 * Gives the fold that tests each bag in `dk_cross_validate`: texts, or numbers with a column for each round.
 * Flags give one split, which tests the bags that are true. `folds` is copied and matched like `groups`.
 */
dk_status dk_labels_set_folds(dk_labels *labels, const dk_labels *folds);

/**
 * Frees labels.
 */
void dk_labels_free(dk_labels *labels);

/**
 * Chooses landmarks for `kernel` that cover the points of `bags`, rare populations included.
 * Takes the options of `fit_landmarks`.
 */
dk_status dk_fit_landmarks(dk_context *context,
                           const dk_kernel *kernel,
                           const dk_bags *bags,
                           const dk_options *options,
                           dk_landmarks **out);

/**
 * Writes a row for each bag, whose inner products approximate `dk_gram`. `out` has as many columns as
 * `dk_landmarks_describe` reports "landmarks". Named features are matched by name.
 *
 * A row is a weighted mean over the bag's points, so a bag can be fed in chunks, which `dk_chunks_add` merges.
 * Takes the options of `embed`. `report` may be NULL.
 */
dk_status dk_embed(dk_context *context,
                   const dk_landmarks *landmarks,
                   const dk_bags *bags,
                   const dk_options *options,
                   const dk_matrix_mut *out,
                   dk_report **report);

/**
 * Reports the number of "landmarks", their "dim", "features" and "kernel".
 */
dk_status dk_landmarks_describe(const dk_landmarks *landmarks, dk_report **out);

/**
 * Frees landmarks.
 */
void dk_landmarks_free(dk_landmarks *landmarks);

/**
 * Fits a model of classes, numbers or survival times, choosing its settings from these bags alone. `encoder` may be NULL.
 * Takes the options of `fit_model`.
 */
dk_status dk_fit_model(dk_context *context,
                       const dk_bags *bags,
                       const dk_labels *labels,
                       const dk_encoder *encoder,
                       const dk_options *options,
                       dk_model **out);

/**
 * The number of columns that `dk_predict` writes under these options.
 */
dk_status dk_prediction_width(const dk_model *model, const dk_options *options, size_t *out);

/**
 * Writes a row for each bag. By default it holds the outputs of a regression, or the class as a zero-based
 * index into the "classes" of `dk_model_describe`, which are sorted unless they have an order.
 * With the option "type" set to "prob"
 * or "score", it holds a value for each class; with "interval", each output's value, lower end and upper end;
 * with "novelty", one number that is above 1 for a bag unlike those in training. A classifier's scores are its log
 * probabilities, up to a constant for each bag. Several yes/no labels get 0 or 1, a probability or the log odds each.
 * A survival model gives the relative hazard; with "score", its logarithm; and with "survival", the chance of
 * outlasting each of "times". A warning names the bags that lie far outside the training data.
 */
dk_status dk_predict(dk_context *context,
                     const dk_model *model,
                     const dk_bags *bags,
                     const dk_options *options,
                     const dk_matrix_mut *out);

/**
 * What `dk_predict` would write for the training bags, without computing it again. Takes the options of `fitted`:
 * with "held_out", each bag is predicted by a fit that left it out. It fails for a model from `dk_model_load`.
 */
dk_status dk_model_fitted(const dk_model *model,
                          const dk_options *options,
                          const dk_matrix_mut *out);

/**
 * Reports what a model was fitted to, its classes, and what was chosen.
 */
dk_status dk_model_describe(const dk_model *model, dk_report **out);

/**
 * A copy of a model's encoder. It is an error if it has none.
 */
dk_status dk_model_encoder(const dk_model *model, dk_encoder **out);

/**
 * Frees a model.
 */
void dk_model_free(dk_model *model);

/**
 * Makes a set of options that holds the defaults. `docs/options.md` lists the names.
 */
dk_status dk_options_new(dk_options **out);

/**
 * Sets an option to one number. Flags are 0 or 1.
 */
dk_status dk_options_set_number(dk_options *options, const char *name, double value);

/**
 * Sets an option to a list of `n` numbers.
 */
dk_status dk_options_set_numbers(dk_options *options, const char *name, const double *values, size_t n);

/**
 * Sets an option to text.
 */
dk_status dk_options_set_text(dk_options *options, const char *name, const char *value);

/**
 * Sets an option to a list of `n` texts.
 */
dk_status dk_options_set_texts(dk_options *options, const char *name, const char *const *values, size_t n);

/**
 * Sets the progress callback of every call that is given these options. NULL removes it.
 */
dk_status dk_options_set_progress(dk_options *options, dk_progress_callback callback, void *user_data);

/**
 * Sets the warning callback of every call that is given these options. NULL removes it.
 */
dk_status dk_options_set_warning(dk_options *options, dk_warning_callback callback, void *user_data);

/**
 * Frees options.
 */
void dk_options_free(dk_options *options);

/**
 * Divides bags among `workers` other processes, such as for `dk_embed`. The report's "runs" has a row for each of at
 * most that many runs of consecutive bags, with about as many points in each: its first bag, and the one after its last.
 */
dk_status dk_plan_runs(const dk_bags *bags,
                       size_t workers,
                       dk_report **out);

/**
 * Divides the Gram of `a` and `b` into a few blocks for each of `workers` other processes. The report's "blocks" has
 * a row for each, in the order to hand them out: a run of `a` and a run of `b`, each as in `dk_plan_runs`.
 * If `b` is NULL, the blocks cover the upper triangle of the Gram of `a`, and those on its diagonal have equal runs.
 */
dk_status dk_plan_blocks(const dk_bags *a,
                         const dk_bags *b,
                         size_t workers,
                         dk_report **out);

/**
 * Finds the populations of points, or the items of count bags, whose shares differ with the labels once the bags'
 * covariates are allowed for. There may be none. `types` is NULL, or the `n_types` cell types of the rows of
 * `dk_bags_points`, where NULL or empty text is no type. Takes the options of `find_populations`, of which
 * `types_by_bag` must be set for the types of a subset that has reordered the rows.
 */
dk_status dk_find_populations(dk_context *context,
                              const dk_bags *bags,
                              const dk_labels *labels,
                              const char *const *types,
                              size_t n_types,
                              const dk_options *options,
                              dk_populations **out);

/**
 * Reports the number of "populations" and, best first, each one's rule as "population", its "effect" and its
 * "p_adjusted". `docs/c-abi.md` lists the other entries.
 */
dk_status dk_populations_describe(const dk_populations *populations, dk_report **out);

/**
 * Writes the position of each point's population, or NaN for none. A point is in the first population whose rule it
 * meets. `out` has the rows of `dk_bags_points` or `dk_bags_entries`, and one column. Named features and items are
 * matched by name. `options` may hold callbacks.
 */
dk_status dk_assign_populations(dk_context *context,
                                const dk_populations *populations,
                                const dk_bags *bags,
                                const dk_options *options,
                                const dk_matrix_mut *out);

/**
 * Writes the share of each bag that `dk_assign_populations` puts in each population. `out` has a row for each bag
 * and a column for each population, and is not looked at if there are none. `options` may hold callbacks.
 */
dk_status dk_population_shares(dk_context *context,
                               const dk_populations *populations,
                               const dk_bags *bags,
                               const dk_options *options,
                               const dk_matrix_mut *out);

/**
 * Saves populations to a file, whole or not at all: after a failure, an earlier file is intact. The file holds no
 * ids, labels or shares of the bags.
 */
dk_status dk_populations_save(const dk_populations *populations,
                              const char *path);

/**
 * Loads populations from a file.
 */
dk_status dk_populations_load(const char *path, dk_populations **out);

/**
 * Saves populations to memory, with the ids, labels and shares that `dk_populations_save` leaves out.
 */
dk_status dk_populations_to_bytes(const dk_populations *populations, dk_bytes **out);

/**
 * Loads populations from `size` bytes of memory.
 */
dk_status dk_populations_from_bytes(const void *data, size_t size, dk_populations **out);

/**
 * Frees populations.
 */
void dk_populations_free(dk_populations *populations);

/**
 * Finds the bags that are unlike the others, without labels. Takes the options of `outliers`. The report has each
 * bag's "score", "p_adjusted", whether it is "flagged", and the "reason"; `docs/c-abi.md` lists the other entries.
 */
dk_status dk_outliers(dk_context *context,
                      const dk_bags *bags,
                      const dk_options *options,
                      dk_report **out);

/**
 * Makes `n_bags` bags that need not fit in memory. `read` is called once for each bag here, and again by calls that take
 * the bags; `docs/large-data.md` says how often. It and `user_data` are on loan until `release` is called, which may be
 * NULL. Takes the options of `bags`, except those for text and for missing values.
 */
dk_status dk_bags_from_reader(dk_context *context,
                              size_t n_bags,
                              dk_read_callback read,
                              dk_release_callback release,
                              void *user_data,
                              const dk_options *options,
                              dk_bags **out);

/**
 * Copies a bag's points, one in each row, in the element type of the first bag. `feature_names` is NULL, or has a name for
 * each column, by which it is matched to those of the first bag. Any fault is reported by the call that is reading.
 */
void dk_slot_fill(dk_slot *slot,
                  const dk_matrix *points,
                  const char *const *feature_names);

/**
 * Says why a bag cannot be read. The call that is reading fails with `DK_ERROR_IO`, and names the bag before `message`.
 */
void dk_slot_fail(dk_slot *slot,
                  const char *message);

/**
 * The number of entries; 0 for NULL.
 */
size_t dk_report_count(const dk_report *report);

/**
 * The entry at a zero-based index.
 */
dk_status dk_report_entry(const dk_report *report, size_t index, dk_entry *out);

/**
 * The entry with this name. It is an error if there is none.
 */
dk_status dk_report_find(const dk_report *report, const char *name, dk_entry *out);

/**
 * The shape of the entry with this name. It is an error if there is no such entry.
 */
dk_status dk_report_shape(const dk_report *report, const char *name, dk_shape *out);

/**
 * Frees a report.
 */
void dk_report_free(dk_report *report);

/**
 * The ROC curve of `n` scores, such as one class's cross-validated "ranks". `positive` is above 0 for the bags of
 * that class, and 0 for the others. The report has the "false_positive_rate" and "true_positive_rate" of calling a
 * bag positive when its score reaches each "threshold", which falls from infinity through the distinct scores.
 * A bag whose score is NaN is left out. A rate is NaN if no bag is left on its side.
 */
dk_status dk_roc_curve(const double *scores,
                       const int32_t *positive,
                       size_t n,
                       dk_report **out);

/**
 * The first byte, valid as long as the handle; NULL for NULL.
 */
const void *dk_bytes_data(const dk_bytes *bytes);

/**
 * The number of bytes; 0 for NULL.
 */
size_t dk_bytes_size(const dk_bytes *bytes);

/**
 * Frees bytes.
 */
void dk_bytes_free(dk_bytes *bytes);

/**
 * Saves a model to a file, whole or not at all: after a failure, an earlier file is intact. The file holds no ids,
 * labels or fitted values of the training bags.
 */
dk_status dk_model_save(const dk_model *model,
                        const char *path);

/**
 * Loads a model from a file.
 */
dk_status dk_model_load(const char *path, dk_model **out);

/**
 * Saves a model to memory, with the ids, labels and fitted values that `dk_model_save` leaves out.
 */
dk_status dk_model_to_bytes(const dk_model *model, dk_bytes **out);

/**
 * Loads a model from `size` bytes of memory.
 */
dk_status dk_model_from_bytes(const void *data, size_t size, dk_model **out);

/**
 * Saves an encoder to a file, whole or not at all: after a failure, an earlier file is intact.
 */
dk_status dk_encoder_save(const dk_encoder *encoder, const char *path);

/**
 * Loads an encoder from a file.
 */
dk_status dk_encoder_load(const char *path, dk_encoder **out);

/**
 * Saves an encoder to memory.
 */
dk_status dk_encoder_to_bytes(const dk_encoder *encoder, dk_bytes **out);

/**
 * Loads an encoder from `size` bytes of memory.
 */
dk_status dk_encoder_from_bytes(const void *data, size_t size, dk_encoder **out);

/**
 * Saves bags to memory.
 */
dk_status dk_bags_to_bytes(const dk_bags *bags, dk_bytes **out);

/**
 * Loads bags from `size` bytes of memory.
 */
dk_status dk_bags_from_bytes(const void *data, size_t size, dk_bags **out);

/**
 * Saves a comparison to memory.
 */
dk_status dk_comparison_to_bytes(const dk_comparison *comparison, dk_bytes **out);

/**
 * Loads a comparison from `size` bytes of memory.
 */
dk_status dk_comparison_from_bytes(const void *data, size_t size, dk_comparison **out);

/**
 * Saves landmarks to a file, whole or not at all: after a failure, an earlier file is intact.
 */
dk_status dk_landmarks_save(const dk_landmarks *landmarks, const char *path);

/**
 * Loads landmarks from a file.
 */
dk_status dk_landmarks_load(const char *path, dk_landmarks **out);

/**
 * Saves landmarks to memory.
 */
dk_status dk_landmarks_to_bytes(const dk_landmarks *landmarks, dk_bytes **out);

/**
 * Loads landmarks from `size` bytes of memory.
 */
dk_status dk_landmarks_from_bytes(const void *data, size_t size, dk_landmarks **out);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* DISTKERN_H */
