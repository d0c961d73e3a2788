# New data as the bags that a model needs: with its covariates, or as rows of its precomputed kernel.
model_bags <- function(model, data, bag = NULL, weights = NULL, covariates = NULL) {
  handle_of(model, "model")
  precomputed <- identical(fact(model, "method"), "precomputed")
  x <- if (precomputed) kernel_rows(data) else new_bags_for(model, data, bag, weights)
  needed <- fact(model, "covariates")
  if (!is.null(covariates)) {
    if (length(needed) == 0L) {
      fail("the model was fitted without covariates")
    }
    ids <- intersect(c(column_name(bag), unlist(source_of(model)[c("covariate_ids", "bag")])), colnames(covariates))
    return(with_covariates(x, covariates, needed, if (length(ids) > 0L) ids[[1L]]))
  }
  if (length(needed) > 0L && is.data.frame(data) && !precomputed) {
    return(with_covariates(x, data, needed, bag %||% source_of(model)[["bag"]]))
  }
  with_needed_covariates(x, needed)
}

# Bags that have a table of their own take the covariates that they lack from it.
with_needed_covariates <- function(x, needed) {
  absent <- setdiff(needed, fact(x, "covariates"))
  if (length(absent) > 0L && all(absent %in% names(source_of(x)[["table"]]))) {
    return(with_covariates(x, bag_table(x), absent))
  }
  if (length(absent) > 0L) {
    fail("the bags lack the model's covariates ", listing(absent), "; give their table as `covariates = `",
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
