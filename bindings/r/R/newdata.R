# New data as the bags that a model needs: with its covariates, or as rows of its precomputed kernel. As in a fit,
# `data` holds the points if `x` does not, and otherwise has the columns that `covariates` names.
model_bags <- function(model, x, bag = NULL, weights = NULL, covariates = NULL, data = NULL, settings = NULL) {
  handle_of(model, "model")
  if (is.null(x)) {
    return(model_bags(model, data %||% fail("give the bags or a table of points"), bag, weights, covariates,
                      settings = settings))
  }
  model <- with_reading(model, x, settings[names(settings) %in% lasting_settings])
  precomputed <- identical(fact(model, "method"), "precomputed")
  table <- covariate_table(model, covariates, data, if (is.data.frame(x) && !precomputed) x)
  # Bags have their ids already, so `bag` can only be a column of the table.
  own_ids <- if (is.null(table) || !inherits(x, c("distkern_bags", "list"))) bag
  bags <- if (precomputed) kernel_rows(x) else new_bags_for(model, x, own_ids, weights)
  if (is.null(table)) {
    return(with_needed_covariates(bags, fact(model, "covariates")))
  }
  if (identical(table, x)) {
    return(with_covariates(bags, x, fact(model, "covariates"), bag %||% source_of(model)[["bag"]]))
  }
  ids <- intersect(c(column_name(bag), unlist(source_of(model)[c("covariate_ids", "bag")])), colnames(table))
  with_covariates(bags, table, fact(model, "covariates"), if (length(ids) > 0L) ids[[1L]])
}

# The table that has the model's covariates, if it needs any and one was given.
covariate_table <- function(model, covariates, data, points) {
  needed <- fact(model, "covariates")
  if (!is.null(covariates) && length(needed) == 0L) {
    fail("the model was fitted without covariates")
  }
  if (is.character(covariates) && !setequal(covariates, needed)) {
    fail("the model's covariates are ", listing(needed), ", not ", listing(covariates))
  }
  if (length(needed) > 0L) (if (!is.character(covariates)) covariates) %||% data %||% points
}

# The model, reading new data with these settings in place of those of its training data.
with_reading <- function(model, x, settings) {
  if (length(settings) == 0L) {
    return(model)
  }
  if (inherits(x, "distkern_bags")) {
    fail("these are bags already, so give ", listing(names(settings)), " to the call that makes them")
  }
  model$source$settings <- utils::modifyList(as.list(source_of(model)[["settings"]]), settings)
  model
}

without_reading <- function(settings) {
  if (any(names(settings) %in% lasting_settings)) settings[!names(settings) %in% lasting_settings] else settings
}

# Bags that have a table of their own take the covariates that they lack from it.
with_needed_covariates <- function(x, needed) {
  absent <- setdiff(needed, fact(x, "covariates"))
  if (length(absent) > 0L && all(absent %in% names(source_of(x)[["table"]]))) {
    return(with_covariates(x, bag_table(x), absent))
  }
  if (length(absent) > 0L) {
    fail("the bags lack the model's covariates ", listing(absent), "; give their table as `data = `",
         kind = "data")
  }
  x
}

# New data as bags, read in the way that the training data of `fit` was.
new_bags_for <- function(fit, data, bag = NULL, weights = NULL) {
  if (inherits(data, "distkern_bags")) {
    return(do.call(as_bags, c(list(data), bag = bag, weights = weights)))
  }
  source <- source_of(fit)
  check_is_readable(fit, source)
  weights <- weights %||% source[["weights"]]
  if (is_container(data)) {
    return(container_bags_for(fit, data, bag %||% source[["bag"]], weights))
  }
  if (is.list(data) && !is.data.frame(data)) {
    return(list_bags_for(fit, data, bag, weights))
  }
  if (is.data.frame(data)) {
    bag <- bag %||% source[["bag"]]
  }
  if (is.null(bag)) {
    fail("new data needs the bag of each row: give `bag = `, a list of bags, or the result of as_bags()")
  }
  if (is.null(source[["terms"]])) {
    return(do.call(as_bags, c(alist(data, bag, weights = weights), arguments_for(fit, data))))
  }
  data <- as.data.frame(data)
  formula_bags(formula_table(data, source), per_row(bag, data, "bag"), per_row(weights, data, "weights"), source)
}

check_is_readable <- function(fit, source) {
  if (!is.null(fact(fit, "panels"))) {
    fail("this was fitted to the panels ", listing(fact(fit, "panels")), ", so make the new bags with join_panels()")
  }
  if (isTRUE(source[["counted"]])) {
    fail("this was fitted to count bags, so make the new bags with count_bags() too")
  }
}

container_bags_for <- function(fit, data, bag, weights) {
  source <- source_of(fit)
  if (is.null(source[["reading"]])) {
    fail("this does not say which assay, reduction or channels to read, so make the new bags with as_bags()")
  }
  arguments <- c(source[["reading"]], source[["settings"]], bag_level_features = "keep")
  do.call(as_bags, c(alist(data, bag = bag), if (!is.null(weights)) list(weights = weights), arguments))
}

list_bags_for <- function(fit, data, bag, weights) {
  source <- source_of(fit)
  if (is.null(source[["terms"]])) {
    arguments <- if (length(data) > 0L) arguments_for(fit, data[[1L]])
    return(do.call(as_bags, c(alist(data, weights = weights, bag = bag), arguments)))
  }
  if (is_string(weights)) {
    weights <- lapply(data, as_points, weights)
  }
  arguments <- alist(lapply(data, formula_table, source), weights = weights, bag = bag, bag_level_features = "keep")
  do.call(as_bags, c(arguments, source[["settings"]]))
}

# The features and settings to read `points` with. Columns without names go by position.
arguments_for <- function(fit, points) {
  features <- if (length(dim(points)) == 2L && !is.null(colnames(points))) fact(fit, "features")
  categories <- if (is.data.frame(points)) categories_among(features, names(points))
  # Text where the fit had numbers would become levels, and the cause would be lost.
  if (is.data.frame(points)) {
    check_numeric(.subset(points, intersect(features, names(points))), "the new data")
  }
  c(
    list(features = without_levels(features, categories)),
    if (length(categories) > 0L) list(text_features = categories), source_of(fit)[["settings"]]
  )
}
