/* Runs a call so that no R jump crosses the library's frames, and none leaks a native object. */
#include "call.h"

#include <setjmp.h>
#include <stdlib.h>

native *call_own(call *self, kind of, const char *name) {
    if (self->object_count == MOST_OBJECTS) Rf_error("a call makes too many objects");
    owned *slot = &self->objects[self->object_count++];
    *slot = (owned){name, of, {NULL}};
    return &slot->object;
}

void call_return(call *self, const char *name, SEXP value) {
    PROTECT(value);
    Rf_defineVar(Rf_install(name), value, self->results);
    UNPROTECT(1);
}

typedef struct {
    SEXP function;
    const char *text;
    double fraction;
} notice;

static SEXP deliver(void *data) {
    const notice *news = data;
    R_CheckUserInterrupt();
    if (news->function == R_NilValue) return R_NilValue;
    SEXP text = PROTECT(Rf_ScalarString(Rf_mkCharCE(news->text, CE_UTF8)));
    SEXP fraction = PROTECT(Rf_ScalarReal(news->fraction));
    Rf_eval(PROTECT(Rf_lang3(news->function, text, fraction)), R_BaseEnv);
    UNPROTECT(3);
    return R_NilValue;
}

static void hold_jump(void *landing, Rboolean jumping) {
    if (jumping) longjmp(*(jmp_buf *)landing, 1);
}

bool held_jump(SEXP (*work)(void *), void *data, SEXP jump) {
    jmp_buf landing;
    if (setjmp(landing)) return true;
    R_UnwindProtect(work, data, hold_jump, &landing, jump);
    return false;
}

/* An interrupt, a time limit, an error or an exiting handler all stop here, and cancel the call. */
static void notify(call *self, notice news) {
    if (!self->jump_pending) self->jump_pending = held_jump(deliver, &news, self->jump);
}

static int32_t on_progress(void *data, const char *stage, double fraction) {
    call *self = data;
    notify(self, (notice){self->on_progress, stage, fraction});
    return self->jump_pending;
}

static void on_warning(void *data, const char *message) {
    call *self = data;
    notify(self, (notice){self->on_warning, message, 0});
}

/* R's `fail_with_status` raises the condition, and so does not return. */
static void check(call *self, dk_status status) {
    resume_readers_jump(!self->jump_pending);
    if (self->jump_pending) R_ContinueUnwind(self->jump);
    if (status == DK_OK) return;
    SEXP message = PROTECT(Rf_ScalarString(Rf_mkCharCE(dk_last_error(), CE_UTF8)));
    SEXP code = PROTECT(Rf_ScalarInteger(status));
    Rf_eval(PROTECT(Rf_lang3(Rf_install("fail_with_status"), message, code)), self->results);
    UNPROTECT(3);
}

const dk_options *call_options(call *self) {
    dk_options **options = &call_own(self, KIND_options, NULL)->options;
    check(self, dk_options_new(options));
    check(self, dk_options_set_progress(*options, on_progress, self));
    check(self, dk_options_set_warning(*options, on_warning, self));
    size_t count = (size_t)Rf_xlength(self->settings);
    const char *const *names = count ? text_array(Rf_getAttrib(self->settings, R_NamesSymbol), count) : NULL;
    for (size_t i = 0; i < count; i++) {
        SEXP value = VECTOR_ELT(self->settings, (R_xlen_t)i);
        size_t n = (size_t)Rf_xlength(value);
        check(self, Rf_isString(value) ? dk_options_set_texts(*options, names[i], text_array(value, n), n)
                                       : dk_options_set_numbers(*options, names[i], number_array(value, n), n));
    }
    return *options;
}

/* A call that succeeds although R jumped, as stopped training does, leaves its results before the jump goes on. */
static SEXP perform(void *data) {
    call *self = data;
    dk_status status = self->function(self);
    self->loan = NULL;
    if (status != DK_OK) check(self, status);
    if (self->count_name) call_return(self, self->count_name, Rf_ScalarReal((double)self->count));
    for (owned *slot = self->objects; slot < self->objects + self->object_count; slot++) {
        if (!slot->name) continue;
        call_return(self, slot->name, slot->of == KIND_report ? report_list(slot->object.report)
                                                              : handle_adopt(slot->of, &slot->object));
    }
    check(self, status);
    return self->results;
}

static void free_objects(void *data, Rboolean jumping) {
    (void)jumping;
    call *self = data;
    for (int i = 0; i < self->object_count; i++) native_free(self->objects[i].of, self->objects[i].object);
    free(self->columns);
    if (self->loan) end_loan(self->loan);
}

SEXP call_run(call *self) {
    self->jump = PROTECT(R_MakeUnwindCont());
    SEXP results = R_UnwindProtect(perform, self, free_objects, self, PROTECT(R_MakeUnwindCont()));
    UNPROTECT(2);
    return results;
}
