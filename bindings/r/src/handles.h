/* Native objects that R owns. */
#ifndef DISTKERN_R_HANDLES_H
#define DISTKERN_R_HANDLES_H

#include <R_ext/Rdynload.h>
#include <Rinternals.h>
#include <distkern.h>

/* Each is a dk_NAME with a dk_NAME_free. The saved kinds have _to_bytes and _from_bytes too. */
#define SAVED_KINDS(X) X(bags) X(comparison) X(encoder) X(landmarks) X(model) X(populations)
#define KINDS(X) SAVED_KINDS(X) X(bytes) X(chunks) X(context) X(kernel) X(labels) X(options) X(report)

#define KIND_CONSTANT(name) KIND_##name,
typedef enum { KINDS(KIND_CONSTANT) KIND_COUNT } kind;

#define KIND_MEMBER(name) dk_##name *name;
typedef union {
    void *any;
    KINDS(KIND_MEMBER)
} native;

void native_free(kind of, native object);

/* An external pointer that takes over `*object`, and clears it. After an R error the caller still owns it. */
SEXP handle_adopt(kind of, native *object);

/* What a handle points to. One that was unserialised is loaded on first use. */
native handle_get(SEXP handle, kind of);

/* Frees a handle's object now, without waiting for the collector. */
SEXP handle_release(SEXP handle);

void handles_init(DllInfo *dll);

#endif
