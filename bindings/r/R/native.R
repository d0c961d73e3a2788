session <- new.env(parent = emptyenv())
session$uncollected <- 0

# R cannot see native memory, so the package collects garbage itself after making this many bytes.
collect_after_bytes <- 2^28

# In the order of the DK_ERROR_ codes.
error_kinds <- c(
  "argument", "option", "data", "memory", "cancelled", "io", "format", "device", "numerical", "internal"
)

fail <- function(..., kind = "argument") {
  stop(errorCondition(paste0(...), class = c(paste0("distkern_", kind, "_error"), "distkern_error")))
}

fail_with_status <- function(message, status) {
  fail(message, kind = error_kinds[status])
}

warn <- function(message, ...) {
  warning(warningCondition(message, class = "distkern_warning"))
}

listing <- function(names, most = 10L) {
  shown <- toString(dQuote(utils::head(names, most), FALSE))
  if (length(names) > most) paste(shown, "and", length(names) - most, "more") else shown
}

# Calls a function of the table in src/functions.h. Returns an environment of its results.
native <- function(.name, ..., .settings = NULL, .context = context(), .results = new_results()) {
  arguments <- list(...)
  if (!is.null(.context) && any(c("threads", "device") %in% names(.settings))) {
    fail("threads and the device are set for the whole session, by distkern_setup()", kind = "option")
  }
  if (session$uncollected > collect_after_bytes) {
    session$uncollected <- 0
    gc(verbose = FALSE)
  }
  progress <- progress_reporter()
  on.exit(if (!is.null(progress)) progress$close())
  .Call(C_invoke, .name, arguments, as_settings(.settings), .context, progress$update, warn, .results)
}

new_results <- function() {
  new.env(parent = topenv())
}

release <- function(handle) {
  .Call(C_handle_release, handle)
}

as_settings <- function(settings) {
  if (length(settings) == 0L) {
    return(list())
  }
  if (is.null(names(settings)) || !all(nzchar(names(settings)))) {
    unnamed <- settings[[match("", names(settings), nomatch = 1L)]]
    fail("every setting in `...` needs a name, but an extra argument of class ", class(unnamed)[1L], " has none",
         kind = "option")
  }
  settings <- settings[!vapply(settings, is.null, NA)]
  if (anyDuplicated(names(settings))) {
    fail("these settings are given twice: ", listing(names(settings)[duplicated(names(settings))]),
         kind = "option")
  }
  Map(as_setting, settings, names(settings))
}

as_setting <- function(value, name) {
  if (is_kernel(value)) {
    return(kernel_text(value))
  }
  if (is_plain_list(value) && name %in% c("kernel", "outer")) {
    return(vapply(value, kernel_text, "", name, USE.NAMES = FALSE))
  }
  if (is.character(value) || is.factor(value)) {
    return(as.character(value))
  }
  if (!is_number(value)) {
    fail("the setting \"", name, "\" must be numbers, text or logical, not ", class(value)[1L], kind = "option")
  }
  # The library reads a matrix row by row.
  as_numbers(if (is.matrix(value)) t(value) else value)
}

# Draws the seed of a random call from R's generator, so that set.seed() governs it.
with_seed <- function(settings) {
  if (is.null(settings[["seed"]])) {
    settings[["seed"]] <- sample.int(.Machine$integer.max, 1L)
  }
  settings
}

describe <- function(kind, handle) {
  native(paste0(kind, "_describe"), x = handle)$value
}

# Bags and fitted objects are a handle and what the library reports about it.
new_object <- function(kind, handle, ..., owns_points = TRUE) {
  info <- describe(kind, handle)
  if (owns_points) {
    # A model may hold its training points.
    bytes <- info[["bytes"]] %||% (8 * sum(info[["points"]]) * max(info[["dim"]], 2))
    session$uncollected <- session$uncollected + bytes
  }
  fields <- list(handle = handle, info = info, ...)
  # The patients' table stays with their bags.
  if (kind != "bags" && !is.null(fields[["source"]][["table"]])) {
    fields$source$table <- NULL
  }
  # Bags pose as a list of matrices. `for` ignores methods: it would walk a list's fields, but refuses this.
  structure(if (kind == "bags") list2env(fields, parent = emptyenv()) else fields, class = paste0("distkern_", kind))
}

handle_of <- function(x, kind, argument = kind) {
  if (!inherits(x, paste0("distkern_", kind))) {
    fail("`", argument, "` must be a distkern ", kind, " object, not ", class(x)[1L])
  }
  .subset2(x, "handle")
}

# One entry of an object's report, or NULL.
fact <- function(x, name) {
  .subset2(x, "info")[[name]]
}

without_axis_names <- function(array) {
  `dimnames<-`(array, unname(dimnames(array)))
}

`%||%` <- function(x, otherwise) {
  if (is.null(x)) otherwise else x
}
