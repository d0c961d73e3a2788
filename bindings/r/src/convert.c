/* R values as the C ABI takes them, and back. The R code coerces; the checks here keep memory safe. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "call.h"

/* R_alloc gives NULL for nothing, which the library would take for a missing argument. */
#define ALLOCATE(type, count) ((type *)R_alloc((count) + 1, sizeof(type)))

static size_t checked_length(SEXP value, int type) {
    if (TYPEOF(value) != type)
        Rf_error("expected %s, not %s", Rf_type2char((SEXPTYPE)type), Rf_type2char((SEXPTYPE)TYPEOF(value)));
    return (size_t)XLENGTH(value);
}

static void check_length(SEXP value, int type, size_t count) {
    size_t length = checked_length(value, type);
    if (length != count) Rf_error("expected %.0f values, not %.0f", (double)count, (double)length);
}

static SEXP entry(SEXP list, const char *name) {
    SEXP names = Rf_getAttrib(list, R_NamesSymbol);
    for (R_xlen_t i = 0; i < Rf_xlength(names); i++)
        if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0) return VECTOR_ELT(list, i);
    return R_NilValue;
}

SEXP argument(const call *self, const char *name) { return entry(self->arguments, name); }

static bool is_frame(SEXP value) {
    return TYPEOF(value) == VECSXP && XLENGTH(value) > 0 && Rf_inherits(value, "data.frame");
}

/* Of a matrix, a data frame, or all matrices of a list. */
size_t row_count(SEXP value) {
    if (is_frame(value)) return (size_t)Rf_xlength(VECTOR_ELT(value, 0));
    if (TYPEOF(value) != VECSXP) return (size_t)Rf_nrows(value);
    size_t rows = 0;
    for (R_xlen_t i = 0; i < XLENGTH(value); i++) rows += (size_t)Rf_nrows(VECTOR_ELT(value, i));
    return rows;
}

native optional_handle(SEXP value, kind of) {
    return value == R_NilValue ? (native){NULL} : handle_get(value, of);
}

const dk_kernel *const *kernel_array(SEXP handles) {
    size_t count = checked_length(handles, VECSXP);
    const dk_kernel **kernels = ALLOCATE(const dk_kernel *, count);
    for (size_t i = 0; i < count; i++) kernels[i] = handle_get(VECTOR_ELT(handles, (R_xlen_t)i), KIND_kernel).kernel;
    return kernels;
}

const dk_bags *const *bags_array(SEXP handles) {
    size_t count = checked_length(handles, VECSXP);
    const dk_bags **bags = ALLOCATE(const dk_bags *, count);
    for (size_t i = 0; i < count; i++) bags[i] = handle_get(VECTOR_ELT(handles, (R_xlen_t)i), KIND_bags).bags;
    return bags;
}

dk_matrix plain_view(SEXP matrix) {
    size_t rows = (size_t)Rf_nrows(matrix), cols = (size_t)Rf_ncols(matrix);
    check_length(matrix, REALSXP, rows * cols);
    return (dk_matrix){rows && cols ? REAL_RO(matrix) : ALLOCATE(double, 0), DK_F64, rows, cols, 1, (ptrdiff_t)rows};
}

static dk_matrix frame_view(call *self, SEXP frame) {
    size_t rows = row_count(frame), cols = (size_t)XLENGTH(frame), size = (rows * cols + 1) * sizeof(double);
    if (self->columns) Rf_error("a call takes one data frame at most");
    if (!(self->columns = malloc(size))) Rf_error("not enough memory for the points: %.3f GB", (double)size / 1e9);
    for (size_t col = 0; col < cols; col++) {
        SEXP column = VECTOR_ELT(frame, (R_xlen_t)col);
        check_length(column, REALSXP, rows);
        if (rows) memcpy(self->columns + col * rows, REAL_RO(column), rows * sizeof(double));
    }
    return (dk_matrix){self->columns, DK_F64, rows, cols, 1, (ptrdiff_t)rows};
}

const dk_matrix *matrix_view(call *self, SEXP value) {
    if (value == R_NilValue) return NULL;
    dk_matrix *out = ALLOCATE(dk_matrix, 1);
    *out = is_frame(value) ? frame_view(self, value) : plain_view(value);
    return out;
}

const dk_matrix *matrix_views(SEXP list) {
    size_t count = checked_length(list, VECSXP);
    dk_matrix *views = ALLOCATE(dk_matrix, count);
    for (size_t i = 0; i < count; i++) views[i] = plain_view(VECTOR_ELT(list, (R_xlen_t)i));
    return views;
}

const double *number_array(SEXP value, size_t count) {
    if (value == R_NilValue) return NULL;
    check_length(value, REALSXP, count);
    return count ? REAL_RO(value) : ALLOCATE(double, 0);
}

/* NA is negative, which the library reads as missing. */
const int32_t *flag_array(SEXP value) {
    return checked_length(value, LGLSXP) ? LOGICAL_RO(value) : ALLOCATE(int32_t, 0);
}

const size_t *position_array(SEXP value) {
    size_t count = checked_length(value, INTSXP), *positions = ALLOCATE(size_t, count);
    for (size_t i = 0; i < count; i++) positions[i] = (size_t)INTEGER_ELT(value, (R_xlen_t)i) - 1;
    return positions;
}

/* Unlike positions, these count from 0 already, as a sparse matrix's do. */
const uint64_t *index_array(SEXP value) {
    size_t count = checked_length(value, INTSXP);
    uint64_t *indices = ALLOCATE(uint64_t, count);
    for (size_t i = 0; i < count; i++) indices[i] = (uint64_t)INTEGER_ELT(value, (R_xlen_t)i);
    return indices;
}

const uint64_t *offset_array(SEXP sizes) {
    size_t count = checked_length(sizes, INTSXP);
    uint64_t *offsets = ALLOCATE(uint64_t, count + 1);
    offsets[0] = 0;
    for (size_t i = 0; i < count; i++) offsets[i + 1] = offsets[i] + (uint64_t)INTEGER_ELT(sizes, (R_xlen_t)i);
    return offsets;
}

/* NA becomes empty text, which the library reads as missing. */
const char *const *text_array(SEXP value, size_t count) {
    check_length(value, STRSXP, count);
    const char **texts = ALLOCATE(const char *, count);
    const SEXP *strings = STRING_PTR_RO(value);
    SEXP previous = NULL;
    for (size_t i = 0; i < count; i++) {
        SEXP text = strings[i];
        texts[i] = text == previous ? texts[i - 1] : text == NA_STRING ? "" : Rf_translateCharUTF8(text);
        previous = text;
    }
    return texts;
}

const char *path_text(SEXP value) {
    check_length(value, STRSXP, 1);
#ifdef _WIN32
    /* There the library reads paths as UTF-8, whatever R's own encoding is. */
    return Rf_translateCharUTF8(STRING_ELT(value, 0));
#else
    return Rf_translateChar(STRING_ELT(value, 0));
#endif
}

static SEXP allocate_matrix(SEXP shape, dk_matrix_mut *out) {
    check_length(shape, REALSXP, 2);
    double rows = REAL_ELT(shape, 0), cols = REAL_ELT(shape, 1);
    if (!(rows <= INT_MAX && cols <= INT_MAX)) Rf_error("an R matrix cannot be %.0f x %.0f", rows, cols);
    SEXP matrix = Rf_allocMatrix(REALSXP, (int)rows, (int)cols);
    *out = (dk_matrix_mut){REAL(matrix), DK_F64, (size_t)rows, (size_t)cols, 1, (ptrdiff_t)rows};
    return matrix;
}

const dk_matrix_mut *new_matrix(call *self, const char *name) {
    SEXP shape = entry(argument(self, "shapes"), name);
    if (shape == R_NilValue) return NULL;
    dk_matrix_mut *out = ALLOCATE(dk_matrix_mut, 1);
    call_return(self, name, allocate_matrix(shape, out));
    return out;
}

const dk_matrix_mut *new_matrices(call *self, const char *name, size_t count) {
    dk_matrix_mut *outs = ALLOCATE(dk_matrix_mut, count);
    SEXP shape = entry(argument(self, "shapes"), name), list = PROTECT(Rf_allocVector(VECSXP, (R_xlen_t)count));
    for (size_t i = 0; i < count; i++) SET_VECTOR_ELT(list, (R_xlen_t)i, allocate_matrix(shape, &outs[i]));
    call_return(self, name, list);
    UNPROTECT(1);
    return outs;
}

double *new_number(call *self, const char *name) {
    SEXP number = Rf_allocVector(REALSXP, 1);
    call_return(self, name, number);
    return REAL(number);
}

size_t *new_count(call *self, const char *name) {
    self->count_name = name;
    return &self->count;
}

static SEXP text_vector(const char *const *texts, size_t count) {
    SEXP values = PROTECT(Rf_allocVector(STRSXP, (R_xlen_t)count));
    for (size_t i = 0; i < count; i++) SET_STRING_ELT(values, (R_xlen_t)i, Rf_mkCharCE(texts[i], CE_UTF8));
    UNPROTECT(1);
    return values;
}

/* R's first axis runs fastest and the library's last, so the array is made with its axes reversed, and turned round. */
static SEXP shaped(SEXP values, dk_shape shape) {
    R_xlen_t rank = (R_xlen_t)shape.rank;
    SEXP dim = PROTECT(Rf_allocVector(REALSXP, rank)), labels = PROTECT(Rf_allocVector(VECSXP, rank));
    SEXP names = PROTECT(Rf_allocVector(STRSXP, rank));
    for (R_xlen_t i = 0; i < rank; i++) {
        dk_dimension axis = shape.dimensions[rank - 1 - i];
        REAL(dim)[i] = (double)axis.len;
        SET_STRING_ELT(names, i, Rf_mkCharCE(axis.name, CE_UTF8));
        if (axis.labels) SET_VECTOR_ELT(labels, i, text_vector(axis.labels, axis.len));
    }
    Rf_setAttrib(labels, R_NamesSymbol, names);
    if (rank == 1) Rf_setAttrib(values, R_NamesSymbol, VECTOR_ELT(labels, 0));
    if (rank > 1) Rf_dimnamesgets(Rf_dimgets(values, dim), labels);
    SEXP turn = PROTECT(Rf_lang2(Rf_install("aperm"), values)), array = rank > 1 ? Rf_eval(turn, R_BaseEnv) : values;
    UNPROTECT(4);
    return array;
}

SEXP report_list(const dk_report *report) {
    R_xlen_t count = (R_xlen_t)dk_report_count(report);
    SEXP list = PROTECT(Rf_allocVector(VECSXP, count)), names = PROTECT(Rf_allocVector(STRSXP, count));
    for (R_xlen_t i = 0; i < count; i++) {
        dk_entry fact;
        dk_shape shape;
        if (dk_report_entry(report, (size_t)i, &fact) != DK_OK || dk_report_shape(report, fact.name, &shape) != DK_OK)
            Rf_error("%s", dk_last_error());
        SET_STRING_ELT(names, i, Rf_mkCharCE(fact.name, CE_UTF8));
        SEXP values = SET_VECTOR_ELT(list, i, fact.texts ? text_vector(fact.texts, fact.count)
                                                         : Rf_allocVector(REALSXP, (R_xlen_t)fact.count));
        if (!fact.texts && fact.count) memcpy(REAL(values), fact.numbers, fact.count * sizeof(double));
        SET_VECTOR_ELT(list, i, shaped(values, shape));
    }
    Rf_setAttrib(list, R_NamesSymbol, names);
    UNPROTECT(2);
    return list;
}
