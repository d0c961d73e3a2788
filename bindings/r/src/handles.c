/* A handle is an external pointer, tagged with its kind. R does not serialise the address, but it does
 * serialise the protected value. For a saved kind that is a lazy raw vector, whose content is the object's
 * saved form. So the bytes exist only while R writes them, and between reading them and their first use. */
#include "handles.h"

#include <R_ext/Altrep.h>
#include <string.h>

#include "call.h"

#define KIND_NAME(name) #name,
static const char *const kind_names[] = {KINDS(KIND_NAME)};

static R_altrep_class_t lazy_bytes_class;

static kind kind_of(SEXP handle) {
    kind of = 0;
    while (of < KIND_COUNT &&
           !(TYPEOF(handle) == EXTPTRSXP && R_ExternalPtrTag(handle) == Rf_install(kind_names[of])))
        of++;
    return of;
}

void native_free(kind of, native object) {
#define FREE(name) if (of == KIND_##name) dk_##name##_free(object.name);
    KINDS(FREE)
}

SEXP handle_release(SEXP handle) {
    kind of = kind_of(handle);
    if (of < KIND_COUNT) {
        native_free(of, (native){R_ExternalPtrAddr(handle)});
        R_ClearExternalPtr(handle);
    }
    return R_NilValue;
}

static void finalise(SEXP handle) { handle_release(handle); }

static SEXP empty_handle(kind of) {
    SEXP handle = PROTECT(R_MakeExternalPtr(NULL, Rf_install(kind_names[of]), R_NilValue));
    R_RegisterCFinalizer(handle, finalise);
    UNPROTECT(1);
    return handle;
}

static SEXP lazy_bytes(SEXP handle) { return R_new_altrep(lazy_bytes_class, handle, R_NilValue); }

SEXP handle_adopt(kind of, native *object) {
    SEXP handle = PROTECT(empty_handle(of));
#define MAKE_SERIALISABLE(name) if (of == KIND_##name) R_SetExternalPtrProtected(handle, lazy_bytes(handle));
    SAVED_KINDS(MAKE_SERIALISABLE)
    R_SetExternalPtrAddr(handle, object->any);
    object->any = NULL;
    UNPROTECT(1);
    return handle;
}

static void restore(SEXP handle, kind of, SEXP saved) {
    /* R allocates first, so that no error can come between loading the object and owning it. */
    SEXP lazy = PROTECT(lazy_bytes(handle));
    R_RegisterCFinalizer(handle, finalise);
    native object = {NULL};
#define LOAD(name) if (of == KIND_##name) dk_##name##_from_bytes(RAW(saved), (size_t)XLENGTH(saved), &object.name);
    SAVED_KINDS(LOAD)
    if (!object.any) Rf_errorcall(R_NilValue, "cannot restore the %s: %s", kind_names[of], dk_last_error());
    R_SetExternalPtrAddr(handle, object.any);
    R_SetExternalPtrProtected(handle, lazy);
    UNPROTECT(1);
}

native handle_get(SEXP handle, kind of) {
    if (kind_of(handle) != of) Rf_errorcall(R_NilValue, "this is not a distkern %s object", kind_names[of]);
    SEXP saved = R_ExternalPtrProtected(handle);
    if (R_altrep_inherits(saved, lazy_bytes_class))
        R_set_altrep_data2(saved, R_NilValue);
    else if (!R_ExternalPtrAddr(handle) && TYPEOF(saved) == RAWSXP)
        restore(handle, of, saved);
    if (!R_ExternalPtrAddr(handle)) Rf_errorcall(R_NilValue, "this %s object has been freed", kind_names[of]);
    return (native){R_ExternalPtrAddr(handle)};
}

static SEXP saved_form(SEXP lazy) {
    SEXP handle = R_altrep_data1(lazy), owner = PROTECT(empty_handle(KIND_bytes));
    kind of = kind_of(handle);
    native object = {R_ExternalPtrAddr(handle)};
    dk_bytes *bytes = NULL;
#define SAVE(name) if (of == KIND_##name) dk_##name##_to_bytes(object.name, &bytes);
    SAVED_KINDS(SAVE)
    resume_readers_jump(true);
    if (!bytes) Rf_errorcall(R_NilValue, "cannot serialise the %s: %s", kind_names[of], dk_last_error());
    R_SetExternalPtrAddr(owner, bytes);
    SEXP raw = Rf_allocVector(RAWSXP, (R_xlen_t)dk_bytes_size(bytes));
    memcpy(RAW(raw), dk_bytes_data(bytes), dk_bytes_size(bytes));
    native_free(KIND_bytes, (native){bytes});
    R_ClearExternalPtr(owner);
    UNPROTECT(1);
    return raw;
}

static SEXP unserialise(SEXP class, SEXP state) {
    (void)class;
    return state;
}

/* Writers that ignore the hooks, such as format version 2, read the vector itself. Their copy is dropped
 * when the handle is next used. */
static SEXP materialised(SEXP lazy) {
    if (R_altrep_data2(lazy) == R_NilValue) R_set_altrep_data2(lazy, saved_form(lazy));
    return R_altrep_data2(lazy);
}

static R_xlen_t lazy_length(SEXP lazy) { return XLENGTH(materialised(lazy)); }

static void *lazy_data(SEXP lazy, Rboolean writeable) {
    (void)writeable;
    return RAW(materialised(lazy));
}

void handles_init(DllInfo *dll) {
    lazy_bytes_class = R_make_altraw_class("lazy_bytes", "distkern", dll);
    R_set_altrep_Length_method(lazy_bytes_class, lazy_length);
    R_set_altvec_Dataptr_method(lazy_bytes_class, lazy_data);
    R_set_altrep_Serialized_state_method(lazy_bytes_class, saved_form);
    R_set_altrep_Unserialize_method(lazy_bytes_class, unserialise);
}
