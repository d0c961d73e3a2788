# Labels and groups reach the library as values with optional ids. It joins them to the bags.

ids_of <- function(values) {
  if (is.matrix(values)) rownames(values) else names(values)
}

labelled <- function(values, ids = ids_of(values)) {
  if (!is.null(values)) list(values = with_methods(values), ids = ids)
}

# The labels and groups in a table with a row for each bag, or for each point.
labels_in_table <- function(table, x, bag, outcome, groups) {
  remembered <- source_of(x)[["bag"]]
  bag <- bag %||% if (isTRUE(remembered %in% names(table))) remembered
  ids <- if (!is.null(bag)) id_text(per_row(bag, table, "bag")) else row_ids(table)
  others <- setdiff(names(table), c(column_name(bag), column_name(groups)))
  if (is.null(outcome) && length(others) != 1L) {
    fail("name the outcome in the table of labels with `outcome = `, one or more of ", listing(others),
         if (is.null(ids)) "; and its column of ids with `bag = `")
  }
  outcome <- outcome %||% others
  if (is.null(ids) && !is.null(names(x)) && !all(others %in% outcome)) {
    fail("name the column of ids in the table of labels with `bag = `; by position they could misalign")
  }
  list(labels = labelled(outcome_values(table, outcome), ids), groups = groups_in_table(groups, table, ids))
}

outcome_values <- function(table, outcome) {
  columns <- columns_of(table, outcome, "the table of labels")
  if (length(columns) == 1L) {
    return(columns[[1L]])
  }
  if (!all(vapply(columns, is_number, NA))) {
    fail("several outcomes must all be numbers: ", listing(outcome), kind = "data")
  }
  bind_columns(columns, nrow(table))
}

# Groups with names of their own are joined by those. Others belong to the table's rows.
groups_in_table <- function(groups, table, ids) {
  if (is.null(names(groups))) labelled(per_row(groups, table, "groups"), ids) else labelled(groups)
}

# Hands each new native object to `keep`, whose owner frees it.
labels_handle <- function(labels, keep) {
  values <- labels$values
  made <- if (is.factor(values) || is.character(values)) {
    native("labels_texts", values = as.character(values))
  } else if (is.logical(values) && NCOL(values) == 1L) {
    native("labels_flags", values = as.logical(values))
  } else if (is_number(values)) {
    native("labels_numbers", values = as_points(values, owner = "the labels"))
  } else {
    fail("labels must be a factor, text, logical or numbers, not ", class(values)[1L], kind = "data")
  }
  handle <- keep(made$value)
  if (!is.null(labels$ids)) {
    native("labels_set_ids", x = handle, ids = labels$ids)
  }
  if (is.matrix(values) && is.numeric(values) && !is.null(colnames(values))) {
    native("labels_set_output_names", x = handle, names = colnames(values))
  }
  handle
}

# Calls `use` with the native labels, and frees them afterwards.
with_labels <- function(labels, groups, use) {
  handles <- list()
  on.exit(lapply(handles, release))
  keep <- function(handle) {
    handles[[length(handles) + 1L]] <<- handle
    handle
  }
  handle <- labels_handle(labels, keep)
  if (!is.null(groups)) {
    if (!is_plain_number(groups$values)) {
      groups$values <- id_text(groups$values, "groups")
    }
    native("labels_set_groups", x = handle, groups = labels_handle(groups, keep))
  }
  use(handle)
}

# The model's classes in the library's order, as the type of value that they were given in.
class_values <- function(model) {
  classes <- fact(model, "classes")
  switch(fact(model, "label_type"),
    logical = as.logical(classes),
    number = as.double(classes),
    factor(classes, levels = model[["levels"]] %||% classes, ordered = isTRUE(model[["ordered"]]))
  )
}
