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
  attach_covariates(x, table, columns, ids, bag)
}

adjusted_columns <- function(adjust) {
  if (is.character(adjust) && is.null(names(adjust))) adjust
}

# The bags with the confounders of `adjust`: a table or a vector of their own, or columns of the labels' `table`
# or else of the bags' own.
adjusted <- function(x, adjust, table = NULL, ids = NULL, bag = NULL) {
  adjust <- plain_table(adjust)
  if (!is.null(adjusted_columns(adjust))) {
    return(adjusted_by_columns(x, adjust, table, ids, bag))
  }
  if (is.null(adjust)) {
    return(x)
  }
  if (is.data.frame(adjust)) {
    bag <- id_column(adjust, x, if (isTRUE(column_name(bag) %in% names(adjust))) bag)
    return(attach_covariates(x, adjust, setdiff(names(adjust), bag), table_ids(adjust, bag, x), bag, "confounder"))
  }
  if (!is.atomic(adjust) || !is.null(dim(adjust))) {
    fail("`adjust` must be a data frame or a vector named by bag, or names of columns; not ", class(adjust)[1L])
  }
  attach_covariates(x, list(confounder = adjust), "confounder", labelled_for(adjust, x)$ids, NULL, "confounder")
}

adjusted_by_columns <- function(x, adjust, table, ids, bag) {
  if (is.null(table) && !is.null(source_of(x)[["table"]])) {
    return(attach_covariates(x, bag_table(x), adjust, names(x), NULL, "confounder"))
  }
  if (is.null(table)) {
    fail("`adjust` names columns of the labels' table, but there is none; give it a data frame with the bags' ids, ",
         "such as patients[c(\"id\", \"batch\")]")
  }
  attach_covariates(x, table, adjust, ids, bag, "confounder")
}

attach_covariates <- function(x, table, columns, ids, bag, role = "covariate") {
  if (length(columns) == 0L) {
    return(x)
  }
  columns <- columns_of(table, columns, paste0("the table of ", role, "s"))
  handle <- bags_handle(x)
  attach <- switch(role, covariate = "bags_with_covariate", confounder = "bags_with_confounder")
  for (name in names(columns)) {
    values <- in_days(columns[[name]])
    if (!is_number(values) && !is.factor(values) && !is.character(values)) {
      fail("the ", role, " \"", name, "\" must be numbers, logical, dates, a factor or text, not ",
           class(values)[1L], kind = "data")
    }
    handle <- with_labels(labelled(values, ids), function(labels) {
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
