/* What the library keeps after a call: borrowed matrices, and a reader. R does not change in place what a loan holds. */
#include "call.h"

#include <R_ext/Altrep.h>

void *lend(call *self, SEXP value) {
    R_PreserveObject(value);
    return self->loan = value;
}

void end_loan(void *value) { R_ReleaseObject(value); }

/* The ordinary vector that holds a matrix's values, or NULL. A wrapper may let go of it, so the loan must hold it too. */
static SEXP backing(SEXP matrix) {
    SEXP held = matrix;
    while (TYPEOF(held) == REALSXP && ALTREP(held)) held = R_altrep_data1(held);
    return TYPEOF(held) == REALSXP && DATAPTR_OR_NULL(matrix) == REAL_RO(held) ? held : R_NilValue;
}

SEXP backings(SEXP matrices) {
    SEXP found = PROTECT(Rf_allocVector(VECSXP, Rf_xlength(matrices)));
    for (R_xlen_t i = 0; i < XLENGTH(found); i++) SET_VECTOR_ELT(found, i, backing(VECTOR_ELT(matrices, i)));
    UNPROTECT(1);
    return found;
}

typedef struct {
    SEXP function;
    size_t bag;
    dk_slot *slot;
} request;

/* The function gives a matrix of doubles, or the text of its error. */
static SEXP answer(void *data) {
    const request *wanted = data;
    const void *before = vmaxget();
    SEXP position = PROTECT(Rf_ScalarReal((double)wanted->bag + 1));
    SEXP points = PROTECT(Rf_eval(PROTECT(Rf_lang2(wanted->function, position)), R_BaseEnv));
    if (Rf_isString(points)) {
        dk_slot_fail(wanted->slot, text_array(points, 1)[0]);
    } else {
        dk_matrix view = plain_view(points);
        SEXP names = Rf_GetColNames(Rf_getAttrib(points, R_DimNamesSymbol));
        dk_slot_fill(wanted->slot, &view, names == R_NilValue ? NULL : text_array(names, view.cols));
    }
    vmaxset(before);
    UNPROTECT(3);
    return R_NilValue;
}

/* A reader outlives the call that made it, and serialising runs it too, so its jump has no call to wait in. */
static SEXP jump;
static bool jump_pending;

void loans_init(void) { R_PreserveObject(jump = R_MakeUnwindCont()); }

/* After a jump the slot is empty, so the library's call fails. */
void read_bag(void *function, size_t bag, dk_slot *slot) {
    jump_pending = held_jump(answer, &(request){function, bag, slot}, jump);
}

void resume_readers_jump(bool resumes) {
    bool was_pending = jump_pending;
    jump_pending = false;
    if (was_pending && resumes) R_ContinueUnwind(jump);
}
