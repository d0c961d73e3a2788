/* One call of the C ABI: its named R arguments, and everything that it makes. */
#ifndef DISTKERN_R_CALL_H
#define DISTKERN_R_CALL_H

#include <stdbool.h>

#include "handles.h"

enum { MOST_OBJECTS = 8 };

/* Freed when the call ends, however it ends, unless R has adopted it as the result `name`. */
typedef struct {
    const char *name;
    kind of;
    native object;
} owned;

typedef struct call {
    dk_status (*function)(struct call *);
    SEXP arguments, settings, context, on_progress, on_warning;
    /* An environment, which takes the results by name. */
    SEXP results;
    /* A jump that R began inside a callback. It goes on once the library has returned. */
    SEXP jump;
    bool jump_pending;
    owned objects[MOST_OBJECTS];
    int object_count;
    /* A data frame's columns side by side. Unlike R's memory, it is free again as soon as the call ends. */
    double *columns;
    /* What is to be lent. Once the library has been called, it ends the loan itself. */
    SEXP loan;
    /* A size_t result, which R takes as a number once the call has written it. */
    const char *count_name;
    size_t count;
} call;

/* call.c */
SEXP call_run(call *);
native *call_own(call *, kind of, const char *name);
void call_return(call *, const char *name, SEXP value);
const dk_options *call_options(call *);
/* Runs `work`. If R jumps out of it, returns true instead, and leaves the jump in `jump`. */
bool held_jump(SEXP (*work)(void *), void *data, SEXP jump);

/* loans.c */
void loans_init(void);
SEXP backings(SEXP matrices);
void *lend(call *, SEXP value);
void end_loan(void *value);
void read_bag(void *function, size_t bag, dk_slot *);
/* Forgets any jump that a reader began, and goes on with it if `resumes`. */
void resume_readers_jump(bool resumes);

/* convert.c. Memory comes from R_alloc, and lasts until the call ends. */
SEXP argument(const call *, const char *name);
size_t row_count(SEXP points);
native optional_handle(SEXP value, kind of);
const dk_kernel *const *kernel_array(SEXP handles);
const dk_bags *const *bags_array(SEXP handles);
dk_matrix plain_view(SEXP matrix);
const dk_matrix *matrix_view(call *, SEXP matrix_or_frame);
const dk_matrix *matrix_views(SEXP list);
const double *number_array(SEXP value, size_t count);
const int32_t *flag_array(SEXP value);
const size_t *position_array(SEXP value);
const uint64_t *index_array(SEXP value);
const uint64_t *offset_array(SEXP sizes);
const char *const *text_array(SEXP value, size_t count);
const char *path_text(SEXP value);
const dk_matrix_mut *new_matrices(call *, const char *name, size_t count);
const dk_matrix_mut *new_matrix(call *, const char *name);
double *new_number(call *, const char *name);
size_t *new_count(call *, const char *name);
SEXP report_list(const dk_report *);

#endif
