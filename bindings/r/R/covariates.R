#' Add covariates to bags
#'
#' A covariate describes a whole bag, such as a patient's age or site. A model that is fitted to these bags uses
#' the covariates beside the points, and needs them again to predict. Numbers are standardised; each value of a
#' factor or text becomes a column. Dates, times and their differences are numbers of days. The fit chooses how
#' much they count.
#'
#' [test_groups()] adjusts for them. It, [fit_model()], [cross_validate()] and `predict()` also take them directly,
#' as `covariates =`. For what a model must not rely on, such as the batch, use their argument `adjust` instead.
#'
#' @param x Bags, or a list that [as_bags()] takes.
#' @param table A data frame with a row for each bag, or for each point. It is joined by id as labels are, so it
#'   may be in any order and cover other bags too.
#' @param columns The names of the covariates. Not needed if the table has just one column besides the ids.
#' @param bag The name of the column of ids. The default is the column that the bags were grouped by.
#' @return The same bags, with the covariates. Subsets keep them.
#' @examples
#' x <- as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time"))
#' with_covariates(x, unique(ChickWeight[c("Chick", "Diet")]))
#' @export
with_covariates <- function(x, table, columns = NULL, bag = NULL) {
  x <- as_bags(x)
  table <- plain_table(table)
  if (!is.data.frame(table)) {
    fail("covariates come in a data frame, not ", class(table)[1L])
  }
  bag <- id_column(table, x, bag)
  others <- setdiff(names(table), column_name(bag))
  # Taking every column unasked would make the outcome a covariate.
  if (!is.character(columns %||% others) || (is.null(columns) && length(others) != 1L)) {
    fail("name the covariates with `columns = `, one or more of ", listing(others))
  }
  columns <- columns %||% others
  ids <- table_ids(table, bag, x)
  check_position_is_safe(ids, x, setdiff(others, columns), "the table of covariates")
  attach_covariates(x, lapply(columns_of(table, columns, "the table of covariates"), labelled, ids), bag)
}

# Text that repeats is a confounder's values, since no column is named twice and a batch holds several bags.
adjusted_columns <- function(adjust) {
  if (is.character(adjust) && is.null(names(adjust)) && !anyDuplicated(adjust)) adjust
}

# The bags with the confounders of `adjust`: a table, a vector, or the names of columns.
adjusted <- function(x, adjust, rows = list()) {
  adjust <- plain_table(adjust)
  columns <- if (is.null(adjust) || !is.null(adjusted_columns(adjust))) {
    named_columns(adjust, "adjust", x, rows)
  } else if (is.data.frame(adjust)) {
    columns_beside_labels(adjust, "adjust", x, rows)
  } else if (is.atomic(adjust) && is.null(dim(adjust))) {
    list(confounder = values_beside_labels(adjust, "adjust", x, rows))
  } else {
    fail("`adjust` must be a data frame or a vector named by bag, or names of columns; not ", class(adjust)[1L])
  }
  attach_covariates(x, columns, NULL, "confounder")
}

columns_beside_labels <- function(table, argument, x, rows) {
  bag <- id_column(table, x, if (isTRUE(column_name(rows$bag) %in% names(table))) rows$bag)
  # Columns that were cut from the labels' table keep its row names, which need not be ids.
  ids <- if (!is.null(bag) || !identical(row_ids(table), row_ids(rows$table))) table_ids(table, bag, x)
  if (is.null(ids)) {
    check_has_no_ids(table, argument, x)
    ids <- ids_beside_labels(nrow(table), argument, x, rows)
  }
  lapply(columns_of(table, setdiff(names(table), bag), paste0("`", argument, "`")), labelled, ids)
}

# A column of ids that nothing names would be taken for a confounder, and its order ignored.
check_has_no_ids <- function(table, argument, x) {
  has_ids <- function(column) {
    !anyDuplicated(column) && all(names(x) %in% if (is_plain_number(column)) id_text(c(column)) else column)
  }
  found <- if (!is.null(names(x)) && length(table) > 1L) names(Filter(has_ids, as.list(table)))
  if (length(found) > 0L) {
    fail("the column ", listing(found[1L]), " of `", argument, "` has the bags' ids; to join by them, make them its ",
         "row names, as text", kind = "data")
  }
}

# Each of the `columns` is labelled values.
attach_covariates <- function(x, columns, bag, role = "covariate") {
  if (length(columns) == 0L) {
    return(x)
  }
  handle <- bags_handle(x)
  attach <- switch(role, covariate = "bags_with_covariate", confounder = "bags_with_confounder")
  for (name in names(columns)) {
    values <- in_days(columns[[name]]$values)
    if (!is_number(values) && !is.factor(values) && !is.character(values)) {
      fail("the ", role, " \"", name, "\" must be numbers, logical, dates, a factor or text, not ",
           class(values)[1L], kind = "data")
    }
    handle <- with_labels(labelled(values, columns[[name]]$ids), function(labels) {
      native(attach, x = handle, name = name, values = labels)$value
    })
  }
  source <- utils::modifyList(as.list(source_of(x)), list(covariate_ids = column_name(bag))[role == "covariate"])
  new_object("bags", handle, source = source, owns_points = FALSE)
}

# One unit for all, so that a model which was fitted to dates also takes times, and from Julia too.
in_days <- function(values) {
  if (inherits(values, "difftime")) {
    return(as.double(values, units = "days"))
  }
  if (inherits(values, "POSIXt")) {
    return(as.double(values) / 86400)
  }
  if (inherits(values, "Date")) as.double(values) else values
}
