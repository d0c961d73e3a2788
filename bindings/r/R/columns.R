# R's many column types as the numbers and text that the library takes.

is_number <- function(x) {
  is.numeric(x) || is.logical(x)
}

is_plain_list <- function(x) {
  is.list(x) && !is.object(x)
}

is_string <- function(x) {
  is.character(x) && length(x) == 1L && !is.na(x)
}

# Bioconductor's DataFrame, such as the column data of an experiment, is no data frame.
plain_table <- function(x) {
  if (isS4(x) && inherits(x, "DataFrame")) as.data.frame(x, optional = TRUE) else x
}

# Columns as a data frame, just as they are. `rows` is their length, or the rows' names.
as_frame <- function(columns, rows) {
  columns <- stats::setNames(unname(as.list(columns)), as.character(names(columns)))
  structure(columns, class = "data.frame", row.names = if (is.character(rows)) rows else .set_row_names(rows))
}

# Without bit64's methods, which readRDS() does not load, an integer64 would pass for a tiny double. Without
# survival's, some rows of a Surv object would pass for two outcomes.
with_methods <- function(x) {
  if (inherits(x, "integer64")) {
    loadNamespace("bit64")
  }
  if (is_survival(x)) {
    loadNamespace("survival")
  }
  x
}

# The rows of a table about bags that have these ids as their names.
rows_named <- function(table, ids) {
  lapply(table, with_methods)
  table[match(ids, rownames(table)), , drop = FALSE]
}

as_numbers <- function(x) {
  as.double(with_methods(x))
}

# Text that reads back as the same number, which as.character() does not promise.
number_text <- function(x) {
  text <- sprintf(ifelse(is.finite(x) & x == trunc(x), "%.0f", "%.15g"), x)
  text[is.na(x)] <- NA
  inexact <- which(as.double(text) != x)
  text[inexact] <- sprintf("%.17g", x[inexact])
  text
}

is_plain_number <- function(x) {
  is.numeric(x) && all(oldClass(x) == "AsIs")
}

# Ids of any type as text. NA stays NA.
id_text <- function(ids, what = "bag ids") {
  if (is.character(ids) || is.factor(ids)) {
    return(as.character(ids))
  }
  if (inherits(ids, "POSIXlt")) {
    ids <- as.POSIXct(ids)
  }
  if (!is.atomic(ids) || NCOL(ids) != 1L) {
    fail("the ", what, " must be one vector, not ", class(ids)[1L])
  }
  if (inherits(with_methods(ids), "integer64")) {
    return(as.character(ids))
  }
  values <- as.vector(unclass(ids))
  first <- which(!duplicated(values))
  text <- if (is_plain_number(ids)) number_text(as.double(values[first])) else as.character(ids[first])
  repeated <- text[duplicated(text, incomparables = NA)]
  if (length(repeated) > 0L) {
    fail("different ", what, " print as ", listing(repeated), "; give them as text", kind = "data")
  }
  text[match(values, values[first])]
}

# A data frame's row numbers, such as those that a subset keeps, are not ids.
row_ids <- function(x) {
  ids <- if (is.data.frame(x)) attr(x, "row.names") else if (is.null(dim(x))) names(x) else rownames(x)
  if (is.character(ids)) ids
}

# Fails unless each table's `columns` include those `wanted`, or else are the same as the other tables'.
check_columns <- function(columns, owners, wanted = NULL) {
  native("check_columns", names = as.character(unlist(columns)), sizes = lengths(columns), owners = owners,
         wanted = as.character(wanted))
}

# The positions of named columns, each of which must be there once.
find_columns <- function(wanted, present, owner = "the data", what = "column") {
  absent <- setdiff(wanted, present)
  if (length(absent) > 0L) {
    if (what == "column") {
      check_columns(list(present), owner, wanted)
    }
    fail("these ", what, "s are missing from ", owner, ": ", listing(absent),
         if (length(present) > 0L) paste("; there are", listing(present)), kind = "data")
  }
  repeated <- intersect(wanted, present[duplicated(present)])
  if (length(repeated) > 0L) {
    fail("these ", what, " names are repeated in ", owner, ": ", listing(repeated), kind = "data")
  }
  match(wanted, present)
}

# Some columns as a plain list, which every kind of data frame gives in the same way.
columns_of <- function(table, wanted, owner = "the data") {
  lapply(.subset(table, find_columns(wanted, names(table), owner)), with_methods)
}

# The name, if `value` names a column instead of holding values.
column_name <- function(value) {
  if (is_string(value)) value
}

# An argument that is a column's name or has a value for each row.
per_row <- function(value, table, argument) {
  if (is.data.frame(table) && is_string(value)) {
    return(columns_of(table, value)[[1L]])
  }
  if (!is.null(value) && length(with_methods(value)) != NROW(table)) {
    fail("`", argument, "` has ", length(value), " values for ", NROW(table), " rows",
         if (length(value) == NCOL(table)) "; if they are for the columns, transpose the data with t()")
  }
  value
}

check_numeric <- function(columns, owner = "the data") {
  others <- names(columns)[!vapply(columns, is_number, NA)]
  if (length(others) > 0L) {
    fail("features must be numbers or logical, but these columns of ", owner, " are not: ", listing(others),
         "; recode them, or name the features to use", kind = "data")
  }
}

# A column that is a matrix gives several features, named as as.matrix() names them.
feature_names <- function(columns) {
  names <- as.list(names(columns))
  for (wide in which(vapply(columns, NCOL, 0) != 1)) {
    parts <- colnames(columns[[wide]]) %||% seq_len(ncol(columns[[wide]]))
    names[[wide]] <- paste(names[[wide]], parts, sep = ".")
  }
  unlist(names)
}

bind_columns <- function(columns, rows, owner = "the data") {
  check_numeric(columns, owner)
  names <- feature_names(columns)
  points <- as.double(unlist(lapply(columns, as_numbers), use.names = FALSE))
  dim(points) <- c(rows, length(names))
  dimnames(points) <- list(NULL, names)
  points
}

# A data frame, matrix or vector as a matrix of doubles. One that already is such a matrix is not copied.
as_points <- function(x, features = NULL, owner = "the data") {
  if (is.data.frame(x)) {
    # A data frame's matrix column is selected by its own name, or by the names of its parts.
    wide <- names(x)[vapply(x, NCOL, 0) != 1]
    if (length(wide) == 0L || all(features %in% names(x))) {
      return(bind_columns(columns_of(x, features %||% names(x), owner), nrow(x), owner))
    }
    x <- as_points(x, union(intersect(features, names(x)), wide), owner)
  }
  x <- double_matrix(x, owner)
  if (is.null(features) || identical(features, colnames(x))) {
    return(x)
  }
  x[, find_columns(features, colnames(x), owner), drop = FALSE]
}

# Like as_points(), but columns that are plain doubles stay a data frame, which the C code reads without R's copy.
table_points <- function(table, features) {
  columns <- .subset(table, features)
  plain <- length(columns) > 0L && !anyDuplicated(names(table)) && all(vapply(columns, is.double, NA)) &&
    all(lengths(lapply(columns, attributes)) == 0L)
  if (plain) `class<-`(columns, "data.frame") else as_points(table, features)
}

double_matrix <- function(x, owner) {
  if (isS4(x)) {
    x <- as.matrix(x)
  }
  if (!is_number(x) || length(dim(x)) > 2L) {
    fail(owner, " must be a numeric matrix, vector or data frame, not ", type_text(x), kind = "data")
  }
  if (is.double(x) && is.matrix(x) && !is.object(x)) {
    return(x)
  }
  matrix(as_numbers(x), NROW(x), NCOL(x), dimnames = list(NULL, if (is.matrix(x)) colnames(x)))
}

type_text <- function(x) {
  if (is.array(x)) paste(typeof(x), class(x)[1L]) else class(x)[1L]
}
