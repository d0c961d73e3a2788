# A problem is bags, their labels, any groups, weights and folds (the extras), and the settings.
# Fitting, cross-validating and testing all read their arguments through it.

problem_from_bags <- function(x, y, encoder, extras, settings, covariates = NULL, bag = NULL, outcome = NULL,
                              adjust = NULL) {
  if (is.character(encoder)) {
    fail("the third argument is an encoder; name a column of labels as `outcome = `")
  }
  if (!is.null(settings[["weights"]])) {
    fail("the weights of bags are `bag_weights`; those of points go to as_bags()", kind = "option")
  }
  settings <- with_method_for(x, settings)
  x <- bags_for_method(x, settings)
  y <- if (!missing(y)) plain_table(y)
  if (names_columns(y, x)) {
    outcome <- y %||% outcome
    y <- bag_table(x)
  }
  check_covariates(covariates, outcome, adjust)
  if (is.data.frame(y)) {
    bag <- id_column(y, x, bag)
    taken <- c(extra_columns(extras), covariates, adjusted_columns(adjust))
    labels <- labels_in_table(y, x, bag, outcome, taken)
  } else {
    labels <- labels_in_vector(y, x, bag, outcome)
  }
  rows <- list(table = if (is.data.frame(y)) y, ids = labels$ids, bag = bag)
  new_problem(x, labels, rows, extras, covariates, adjust, encoder, settings)
}

new_problem <- function(x, labels, rows, extras, covariates, adjust, encoder, settings) {
  x <- attach_covariates(x, named_columns(covariates, "covariates", x, rows), rows$bag)
  list(
    x = adjusted(x, adjust, rows), labels = labels, rows = rows, encoder = encoder, settings = settings,
    extras = Map(extra_values, extras, names(extras), list(x), list(rows))
  )
}

problem_from_formula <- function(formula, data, bag, weights, encoder, extras, settings, covariates, adjust) {
  if (length(formula) != 3L || missing(data) || !is.data.frame(data) || missing(bag)) {
    fail("give an outcome, a data frame and its column of ids: (outcome ~ ., data, bag = \"id\")")
  }
  check_covariates(covariates, all.vars(formula[[2L]]), adjust)
  ids <- id_text(per_row(bag, data, "bag"))
  source <- list(bag = column_name(bag), weights = column_name(weights))
  excluded <- c(unlist(source), extra_columns(extras), covariates, adjusted_columns(adjust))
  source$settings <- settings[names(settings) %in% lasting_settings]
  settings[lasting_settings] <- NULL
  features <- chosen_labels(formula, data, ids, excluded, source$settings)
  frame <- feature_frame(feature_terms(features, environment(formula)), data)
  source$terms <- terms_to_keep(frame, data)
  source$columns <- intersect(all.vars(source$terms), names(data))
  x <- formula_bags(frame_table(frame), per_row(bag, data, "bag"), per_row(weights, data, "weights"), source)
  y <- eval(formula[[2L]], lapply(data, with_methods), environment(formula))
  new_problem(x, labelled(y, ids), list(table = data, ids = ids, bag = bag), extras, covariates, adjust, encoder,
              settings)
}

# Values of text that are no column's name do no harm here.
extra_columns <- function(extras) {
  unlist(c(lapply(extras, column_name), Filter(is.character, extras["folds"])), use.names = FALSE)
}

check_covariates <- function(covariates, outcome, adjust) {
  if (!is.null(covariates) && !is.character(covariates)) {
    fail("`covariates` must be the names of columns; for a table of their own, use with_covariates()")
  }
  if (any(covariates %in% outcome)) {
    fail("the outcome cannot be a covariate too: ", listing(intersect(covariates, outcome)), kind = "data")
  }
  twice <- intersect(adjusted_columns(adjust) %||% colnames(adjust), c(outcome, covariates))
  if (length(twice) > 0L) {
    fail("the outcome or a covariate cannot be adjusted for: ", listing(twice), kind = "data")
  }
}

solve_problem <- function(name, problem) {
  settings <- with_class_weights(problem$settings, problem$labels$values)
  if (is.list(settings[["operator"]]) || is.matrix(settings[["operator"]])) {
    settings <- with_operator_rows(settings, problem$labels$values)
  }
  with_labels(problem$labels, extras = problem$extras, function(labels) {
    study(name, problem$x, problem$encoder, settings, labels = labels)
  })
}

# Makes any call that compares bags as a model does.
study <- function(.name, x, encoder, settings, ...) {
  if (is_plain_list(settings[["kernel"]])) {
    settings[["kernel"]] <- kernel_sum(settings[["kernel"]])
  }
  if (inherits(settings[["method"]], "distkern_comparison")) {
    fail("give `method` by name, such as \"", fact(settings[["method"]], "method"), "\": it is fitted to these bags")
  }
  encoder <- if (!is.null(encoder)) handle_of(encoder, "encoder")
  native(.name, x = bags_handle(x), ..., encoder = encoder, .settings = with_seed(settings))$value
}

with_method_for <- function(x, settings) {
  if (inherits(x, "kernelMatrix")) {
    settings[["method"]] <- settings[["method"]] %||% "precomputed"
  }
  settings
}

bags_for_method <- function(x, settings) {
  if (identical(settings[["method"]], "precomputed")) {
    return(kernel_rows(x))
  }
  if (is.data.frame(x)) {
    fail("for a long data frame, use as_bags() first, or a formula: fit_model(outcome ~ ., data, bag = \"id\")")
  }
  if (length(dim(x)) == 2L) {
    fail("for a matrix of points, use as_bags() first, and for one of counts count_bags(); for a kernel matrix, ",
         "give method = \"precomputed\"")
  }
  as_bags(x)
}

# The library takes a kernel matrix as bags of one point. A vector is one row, as `kernel[i, ]` leaves it.
kernel_rows <- function(kernel) {
  if (inherits(kernel, "distkern_bags")) {
    return(kernel)
  }
  if (inherits(kernel, "dist")) {
    fail("these are distances, not a kernel; make one, such as exp(-as.matrix(d)^2 / (2 * median(d)^2))")
  }
  if (is.null(dim(kernel)) && is_number(kernel)) {
    kernel <- t(kernel)
  }
  values <- as_points(kernel, owner = "the kernel matrix")
  as_bags(values, sizes = stats::setNames(rep(1L, nrow(values)), row_ids(kernel)))
}

# A factor's unused levels are no classes to the library.
with_class_weights <- function(settings, labels) {
  weights <- settings[["class_weights"]]
  if (is.null(weights) || identical(weights, "auto")) {
    return(settings)
  }
  if (is.null(names(weights))) {
    fail("`class_weights` must be named by class, such as c(case = 3, control = 1); `balance = TRUE` evens them out",
         kind = "option")
  }
  weights <- weights[!names(weights) %in% setdiff(levels(labels), as.character(labels))]
  utils::modifyList(settings, list(class_weights = unname(weights), weighted_classes = names(weights)))
}

# A' diag(K_1, ..., K_r) A is a sum over the rows of A, and the library takes the rows of all matrices together.
with_operator_rows <- function(settings, outcomes) {
  matrices <- if (is.list(settings[["operator"]])) settings[["operator"]] else list(settings[["operator"]])
  if (!is.null(settings[["operator_matrix"]]) || length(matrices) == 0L) {
    fail("give `operator` one matrix or more, and no `operator_matrix` beside them", kind = "option")
  }
  rows <- Map(operator_rows, matrices, paste("operator matrix", seq_along(matrices)), list(as.matrix(outcomes)))
  outer <- if (!is.null(settings[["outer"]])) as_setting(settings[["outer"]], "outer")
  if (length(outer) == length(rows)) {
    settings[["outer"]] <- rep(outer, vapply(rows, nrow, 0L))
  }
  settings[["operator"]] <- "combined"
  settings[["operator_matrix"]] <- do.call(rbind, rows)
  settings
}

operator_rows <- function(operator, owner, outcomes) {
  if (!is.matrix(operator) || !is.numeric(operator) || ncol(operator) != ncol(outcomes)) {
    fail(owner, " must be numeric, with a column for each of the ", ncol(outcomes), " outcomes", kind = "option")
  }
  as_points(operator, if (!is.null(colnames(operator))) colnames(outcomes), owner)
}
