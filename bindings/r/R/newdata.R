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
  absent <- setdiff(needed, fact(x, "covariates"))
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
  if (isTRUE(source[["counted"]])) {
    fail("this was fitted to count bags, so make the new bags with count_bags() too")
  }
  weights <- weights %||% source[["weights"]]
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
    return(as_bags(data, bag, features = features_for(fit, data), weights = weights))
  }
  data <- as.data.frame(data)
  bags_by_id(formula_points(data, source), per_row(bag, data, "bag"), per_row(weights, data, "weights"), list())
}

list_bags_for <- function(fit, data, bag, weights) {
  if (is.null(source_of(fit)[["terms"]])) {
    features <- if (length(data) > 0L) features_for(fit, data[[1L]])
    return(as_bags(data, features = features, weights = weights, bag = bag))
  }
  if (is_string(weights)) {
    weights <- lapply(data, as_points, weights)
  }
  as_bags(lapply(data, formula_points, source_of(fit)), weights = weights, bag = bag, bag_level_features = "keep")
}

# Columns without names go by position.
features_for <- function(fit, points) {
  if (length(dim(points)) == 2L && !is.null(colnames(points))) fact(fit, "features")
}
