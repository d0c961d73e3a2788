/* Turns the table in functions.h into code, and registers the package's entry points. */
#include <string.h>

#include "call.h"

/* Inputs, by their names in R. A handle, MATRIX or NUMBERS that R leaves out is NULL. */
#define ARGUMENT(name) argument(self, #name)
#define CONTEXT handle_get(self->context, KIND_context).context
#define OPTIONS call_options(self)
#define IN(of, name) optional_handle(ARGUMENT(name), KIND_##of).of
#define KERNELS(name) kernel_array(ARGUMENT(name))
#define ALL_BAGS(name) bags_array(ARGUMENT(name))
#define COUNT(name) (size_t) Rf_xlength(ARGUMENT(name))
#define ROWS(name) row_count(ARGUMENT(name))
#define MATRIX(name) matrix_view(self, ARGUMENT(name))
#define MATRICES(name) matrix_views(ARGUMENT(name))
#define LOAN(name) end_loan, lend(self, ARGUMENT(name))
#define NUMBER(name) Rf_asReal(ARGUMENT(name))
#define NUMBERS(name, count) number_array(ARGUMENT(name), count)
#define FLAGS(name) flag_array(ARGUMENT(name))
#define POSITIONS(name) position_array(ARGUMENT(name))
#define INDICES(name) index_array(ARGUMENT(name))
#define OFFSETS(name) offset_array(ARGUMENT(name))
#define TEXT(name) text_array(ARGUMENT(name), 1)[0]
#define TEXTS(name, count) text_array(ARGUMENT(name), count)
#define PATH(name) path_text(ARGUMENT(name))

/* Results, by their names in R. A matrix has the shape `shapes$name`, and is NULL without one.
 * A report becomes a list. */
#define NEW(of, name) &call_own(self, KIND_##of, #name)->of
#define NEW_MATRIX(name) new_matrix(self, #name)
#define NEW_MATRICES(name, count) new_matrices(self, #name, count)
#define NEW_NUMBER(name) new_number(self, #name)
#define NEW_COUNT(name) new_count(self, #name)

#define BIND(name, ...) \
    static dk_status bound_##name(call *self) { return dk_##name(__VA_ARGS__); }
#include "functions.h"
#undef BIND

static const struct {
    const char *name;
    dk_status (*function)(call *);
} functions[] = {
#define BIND(name, ...) {#name, bound_##name},
#include "functions.h"
};

static SEXP invoke(SEXP name, SEXP arguments, SEXP settings, SEXP context, SEXP on_progress, SEXP on_warning,
                   SEXP results) {
    call self = {.arguments = arguments, .settings = settings, .context = context,
                 .on_progress = on_progress, .on_warning = on_warning, .results = results};
    const char *wanted = text_array(name, 1)[0];
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strcmp(functions[i].name, wanted) == 0) self.function = functions[i].function;
    if (!self.function) Rf_error("the library has no function dk_%s", wanted);
    return call_run(&self);
}

static SEXP versions(void) {
    SEXP list = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"version", "abi", ""}));
    SET_VECTOR_ELT(list, 0, Rf_mkString(dk_version()));
    SET_VECTOR_ELT(list, 1, Rf_ScalarReal(dk_abi_version()));
    UNPROTECT(1);
    return list;
}

/* In R, these checks would take longer than making bags of many small matrices. */
static SEXP are_points(SEXP list) {
    int plain = TYPEOF(list) == VECSXP;
    SEXP first_names = R_NilValue;
    for (R_xlen_t i = 0; plain && i < XLENGTH(list); i++) {
        SEXP matrix = VECTOR_ELT(list, i);
        if (TYPEOF(matrix) != REALSXP || !Rf_isMatrix(matrix) || Rf_isObject(matrix)) return Rf_ScalarLogical(FALSE);
        SEXP names = Rf_GetColNames(Rf_getAttrib(matrix, R_DimNamesSymbol));
        if (i == 0) first_names = names;
        plain = R_compute_identical(names, first_names, 0);
    }
    return Rf_ScalarLogical(plain);
}

/* Compilers accept a cast between function types when it goes through this one. */
#define ROUTINE(name, arguments) {#name, (DL_FUNC)(void (*)(void))name, arguments}

void R_init_distkern(DllInfo *dll) {
    static const R_CallMethodDef routines[] = {
        ROUTINE(invoke, 7), ROUTINE(handle_release, 1), ROUTINE(versions, 0), ROUTINE(are_points, 1),
        ROUTINE(backings, 1), {NULL, NULL, 0}};
    R_registerRoutines(dll, NULL, routines, NULL, NULL);
    R_useDynamicSymbols(dll, FALSE);
    R_forceSymbols(dll, TRUE);
    handles_init(dll);
    loans_init();
}
