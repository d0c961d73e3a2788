# Labels and groups reach the library as values with optional ids. It joins them to the bags.

ids_of <- function(values) {
  if (is.matrix(values)) rownames(values) else names(values)
}

is_survival <- function(values) {
  inherits(values, c("Surv", "Surv2"))
}

times_and_events <- function(values) {
  if (!identical(attr(values, "type"), "right")) {
    fail("survival times must be censored on the right only, as Surv(time, event) makes them", kind = "data")
  }
  # difftime() picks its unit from the data, so two cohorts may differ in it, and `times` has none.
  unit <- attr(values, "inputAttributes")[["time"]][["units"]]
  if (isTRUE(unit %in% c("secs", "mins", "hours", "weeks"))) {
    fail("the survival times are a difftime in ", unit, ", but a model keeps no unit; give Surv() days, or numbers ",
         "in the unit of `times` and `horizon`, such as as.numeric(time, units = \"", unit, "\")", kind = "data")
  }
  matrix(as.double(unclass(values)), ncol = 2L)
}

labelled <- function(values, ids = ids_of(values)) {
  if (!is.null(values)) list(values = with_methods(values), ids = ids)
}

# R's vectors often have names by accident, so for bags without any they are no ids.
labelled_for <- function(values, x) {
  labelled(values, if (!is.null(names(x))) ids_of(values))
}

# The column of ids in a table about the bags: the one given, or the one that the bags were grouped by.
id_column <- function(table, x, bag) {
  remembered <- source_of(x)[["bag"]]
  bag %||% if (isTRUE(remembered %in% names(table))) remembered
}

table_ids <- function(table, bag, x) {
  if (!is.null(bag)) id_text(per_row(bag, table, "bag")) else if (!is.null(names(x))) row_ids(table)
}

# A table without ids goes by position, unless one of its `unused` columns may be the ids.
check_position_is_safe <- function(ids, x, unused, owner) {
  if (is.null(ids) && !is.null(names(x)) && length(unused) > 0L) {
    fail("name the column of ids in ", owner, " with `bag = `; by position they could misalign")
  }
}

# The labels in a table with a row for each bag, or for each point. Its `taken` columns have other uses.
labels_in_table <- function(table, x, bag, outcome, taken) {
  ids <- table_ids(table, bag, x)
  others <- setdiff(names(table), c(column_name(bag), taken))
  if (is.null(outcome) && length(others) != 1L) {
    fail("name the outcome in the table of labels with `outcome = `, one or more of ", listing(others),
         if (is.null(ids)) "; and its column of ids with `bag = `")
  }
  outcome <- outcome %||% others
  check_position_is_safe(ids, x, setdiff(others, outcome), "the table of labels")
  c(labelled(outcome_values(table, outcome), ids), list(outcome = outcome))
}

labels_in_vector <- function(values, x, bag, outcome) {
  if (is.null(values)) {
    fail("give the labels as `y`: a vector named by bag, or a table")
  }
  if (!is.null(bag %||% outcome)) {
    fail("`bag` and `outcome` name columns of `y`, which is not a data frame")
  }
  if (is.null(ids_of(values)) && fact(x, "grouped_by_id") == 1) {
    fail("the bags were grouped by id, so each label needs its bag's id: give the table of labels with ",
         "`outcome = `, or setNames(labels, ids)", kind = "data")
  }
  labelled_for(values, x)
}

outcome_values <- function(table, outcome) {
  columns <- columns_of(table, outcome, "the table of labels")
  if (length(columns) == 1L) {
    return(columns[[1L]])
  }
  if (!all(vapply(columns, is_number, NA)) || any(vapply(columns, is_survival, NA))) {
    fail("several outcomes must all be numbers or logical: ", listing(outcome), kind = "data")
  }
  bind_columns(columns, nrow(table))
}

# What goes with the labels is read against `rows`: their `ids`, and their `table` if they came in one.

# A column of the labels' table, or else of the bags' own.
named_column <- function(name, argument, x, rows) {
  own <- names(source_of(x)[["table"]])
  if (!name %in% names(rows$table) && (name %in% own || is.null(rows$table) && !is.null(own))) {
    rows <- list(table = bag_table(x), ids = names(x))
  }
  if (is.null(rows$table)) {
    fail("`", argument, "` names columns of the labels' table, but there is none; ",
         if (argument == "covariates") "use with_covariates()" else "give values named by bag, as by setNames()")
  }
  labelled(columns_of(rows$table, name, paste0("the table of `", argument, "`"))[[1L]], rows$ids)
}

named_columns <- function(names, argument, x, rows) {
  sapply(unique(names), named_column, argument, x, rows, simplify = FALSE)
}

# The ids of `count` values that have none of their own. NULL where they go by the bags' positions.
ids_beside_labels <- function(count, argument, x, rows) {
  if (!is.null(rows$table)) {
    per_row(seq_len(count), rows$table, argument)
    return(rows$ids)
  }
  if (count == length(rows$ids) && !identical(rows$ids, names(x))) {
    fail("`", argument, "` has no ids, so it could follow the labels or the bags, which are in different orders; ",
         "name its values or rows by bag, as the labels are", kind = "data")
  }
  NULL
}

values_beside_labels <- function(values, argument, x, rows) {
  if (!is.null(ids_of(values))) {
    return(labelled_for(values, x))
  }
  labelled(values, ids_beside_labels(NROW(with_methods(values)), argument, x, rows))
}

# Groups, weights or folds, as values or as the names of columns.
extra_values <- function(values, argument, x, rows) {
  if (is.null(values)) {
    return(NULL)
  }
  if (is_string(values)) {
    return(named_column(values, argument, x, rows))
  }
  if (argument == "folds" && are_columns(values, x, rows)) {
    return(rounds_of_folds(lapply(values, named_column, argument, x, rows)))
  }
  values_beside_labels(values, argument, x, rows)
}

are_columns <- function(values, x, rows) {
  known <- c(names(rows$table), names(source_of(x)[["table"]]))
  is.character(values) && is.null(names(values)) && all(values %in% known)
}

rounds_of_folds <- function(rounds) {
  if (length(unique(lapply(rounds, `[[`, "ids"))) > 1L) {
    fail("the columns of `folds` must all be in the labels' table, or all in the bags' own")
  }
  labelled(do.call(cbind, lapply(rounds, function(round) as.integer(factor(round$values)))), rounds[[1L]]$ids)
}

# Hands each new native object to `keep`, whose owner frees it.
labels_handle <- function(labels, keep) {
  values <- labels$values
  made <- if (is_survival(values)) {
    native("labels_survival", values = times_and_events(values))
  } else if (is.factor(values) || is.character(values)) {
    native("labels_texts", values = as.character(values))
  } else if (is.logical(values) && NCOL(values) == 1L) {
    native("labels_flags", values = as.logical(values))
  } else if (is_number(values)) {
    native("labels_numbers", values = as_points(values, owner = "the labels"))
  } else {
    fail("labels must be a factor, text, logical, numbers or a Surv object, not ", class(values)[1L], kind = "data")
  }
  handle <- keep(made$value)
  if (!is.null(labels$ids)) {
    native("labels_set_ids", x = handle, ids = labels$ids)
  }
  describe_labels(handle, values)
  handle
}

describe_labels <- function(handle, values) {
  if (is.ordered(values)) {
    native("labels_set_order", x = handle, classes = levels(values)[!is.na(levels(values))])
  }
  if (is.matrix(values) && is_number(values) && !is.null(colnames(values))) {
    native("labels_set_output_names", x = handle, names = colnames(values))
  }
}

# Calls `use` with the native labels, and frees them afterwards. `extras` may hold groups, weights and folds.
with_labels <- function(labels, use, extras = list()) {
  handles <- list()
  on.exit(lapply(handles, release))
  keep <- function(handle) {
    handles[[length(handles) + 1L]] <<- handle
    handle
  }
  handle <- labels_handle(labels, keep)
  setters <- c(groups = "labels_set_groups", bag_weights = "labels_set_weights", folds = "labels_set_folds")
  for (name in names(extras)[lengths(extras) > 0L]) {
    extra <- extras[[name]]
    if (!is_plain_number(extra$values) && !is.logical(extra$values)) {
      extra$values <- if (name == "bag_weights") as_weights(extra$values) else id_text(extra$values, name)
    }
    native(setters[[name]], x = handle, values = labels_handle(extra, keep))
  }
  use(handle)
}

# The model's classes in the library's order, as the type of value that they were given in.
class_values <- function(model) {
  classes <- fact(model, "classes")
  switch(fact(model, "label_type"),
    logical = as.logical(classes),
    number = as.double(classes),
    factor(classes, levels = model[["levels"]] %||% classes,
           ordered = isTRUE(model[["ordered"]]) || !is.null(fact(model, "ordered")))
  )
}
