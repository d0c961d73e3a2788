#' Fit a model of classes, numbers or survival times
#'
#' Learns an outcome for each bag, choosing the model's settings from the training bags alone. A factor, text,
#' logical labels and numbers that are all 0 or 1 classify; other numbers regress. An ordered factor gives an ordinal
#' model, several logical columns give a yes/no model of each, and `survival::Surv(time, event)` gives a Cox model.
#' Bags whose label is missing are left out, with a warning that names them.
#'
#' Labels that carry ids are joined to named bags by id: they may be in any order, repeat, and cover other
#' bags too. Bags that were grouped by id take no other labels, since a bare vector could misalign unnoticed.
#' For bags from a list, bare labels go by position. Groups, weights and confounders without ids follow the rows
#' of the labels' table. Beside named labels that are in another order than the bags, they need names too.
#'
#' @section Views:
#' The default model blends several ways to compare bags, and weighs each by how well it predicts held-out bags:
#' `"kernel"`, `"quantiles"` and `"clusters"`, `"abundances"` for count bags, and `"encoder"` if one is given.
#' `views` chooses among them, and `summary()` shows what each contributed. Setting `method`, `transform`,
#' `cofactors`, `kernel`, `bandwidth`, `outer` or `outer_bandwidth` keeps just that one kernel.
#'
#' Bags that average 100 points or more are compared through landmarks, unless `landmarks = 0`.
#'
#' @section Your own kernel matrix:
#' With `method = "precomputed"`, `x` is a kernel matrix between the bags; a `kernlab::kernelMatrix` needs no
#' `method`. To predict, give a matrix with a row for each new bag and a column for each training bag. If the
#' matrices have dimnames, labels and columns are matched by them, and other columns are ignored. Negative
#' eigenvalues are removed, with a warning.
#'
#' @section Several outcomes:
#' `operator = "shared"` gives all outcomes one kernel, and `"diagonal"` lets each choose its own. A list of
#' matrices \eqn{A_m}, each with a column for each outcome, gives the kernel
#' \eqn{\sum_m A_m^T diag(K_{m1}, \ldots, K_{mr}) A_m}{sum(t(A_m) diag(K_m1, ..., K_mr) A_m)}. `outer` then holds one
#' kernel for all, one for each matrix, or one for each of their rows in turn.
#'
#' @param x Bags, a list that [as_bags()] takes, or a kernel matrix.
#' @param y The labels: a vector or factor, whose names are ids; a matrix of several outcomes or a `Surv` object,
#'   whose row names are ids; or a data frame with a column of ids and the outcome.
#' @param encoder An encoder from [fit_encoder()], which the model then applies to all bags itself.
#' @param groups Each bag's group, such as its patient: given like `y`, or as the name of a column of `y` or
#'   `data`. No split inside the fit separates a group.
#' @param bag_weights Each bag's weight in the loss, above 0, given like `groups`.
#' @param covariates The names of columns of `y` or `data` that describe a whole bag, such as age or site. See
#'   [with_covariates()].
#' @param adjust Confounders, such as batch, age or site, that the model must not rely on: the names of columns of `y`
#'   or `data`, or a data frame or vector named by bag. New bags need not have them.
#' @param bag The name of the column of ids, in `data` or in a data frame `y`. For `y`, the default is the
#'   column that the bags were grouped by.
#' @param outcome The outcome's columns in a data frame `y`. Not needed if it has just one besides the ids.
#' @param formula The outcome and the features, such as `status ~ log(a) + b`. The outcome must not vary within
#'   a bag; `cbind(u, v)` gives several. `.` stands for the other columns that vary within bags.
#' @param data A data frame with a row for each point.
#' @param weights The points' weights: the name of a column of `data`, or a vector.
#' @param ... Settings, such as `task`, `views`, `method`, `learner`, `transform`, `bandwidth`, `penalty`, `cost`,
#'   `balance` and `landmarks`. `kernel` takes a [kernel][gaussian_kernel] between points, or a list to sum.
#'   `outer` takes one between bags, or a list to choose from. `class_weights` is a vector named by class;
#'   a class left out has a weight of 1.
#' @return A model, of class `distkern_model`. See [predict.distkern_model()] for its methods.
#'   `model_encoder()` gives its encoder.
#' @examples
#' model <- fit_model(Diet ~ weight + Time, ChickWeight, bag = "Chick")
#' predict(model, ChickWeight[ChickWeight$Chick %in% c(1, 50), ], type = "prob")
#'
#' x <- as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time"))
#' chicks <- unique(ChickWeight[c("Chick", "Diet")])
#' model <- fit_model(x[-1], chicks, encoder = fit_encoder(x, steps = 10))
#' predict(model, x[1])
#' model_encoder(model)
#'
#' summary(fit_model(x, chicks, views = c("kernel", "quantiles")))
#' fit_model(x, chicks, method = "sliced_wasserstein1",
#'           class_weights = c(`1` = 1, `2` = 2, `3` = 2, `4` = 2))
#'
#' between <- exp(-as.matrix(distances(x))^2)
#' model <- fit_model(between[-1, -1], chicks, bag = "Chick", method = "precomputed")
#' predict(model, between[1:2, ])
#' @export
fit_model <- function(x, ...) {
  UseMethod("fit_model")
}

#' @rdname fit_model
#' @export
fit_model.default <- function(x, y, encoder = NULL, groups = NULL, ..., bag_weights = NULL, covariates = NULL,
                              adjust = NULL, bag = NULL, outcome = NULL) {
  extras <- list(groups = groups, bag_weights = bag_weights)
  fit_problem(problem_from_bags(x, y, encoder, extras, list(...), covariates, bag, outcome, adjust))
}

#' @rdname fit_model
#' @export
fit_model.formula <- function(formula, data, bag, encoder = NULL, groups = NULL, weights = NULL, ...,
                              bag_weights = NULL, covariates = NULL, adjust = NULL) {
  extras <- list(groups = groups, bag_weights = bag_weights)
  fit_problem(problem_from_formula(formula, data, bag, weights, encoder, extras, list(...), covariates, adjust))
}

fit_problem <- function(problem) {
  y <- problem$labels$values
  handle <- solve_problem("fit_model", problem)
  new_object("model", handle, source = source_of(problem$x), levels = levels(y), ordered = is.ordered(y))
}

#' @rdname fit_model
#' @param model A model that was fitted with an encoder.
#' @export
model_encoder <- function(model) {
  handle <- native("model_encoder", x = handle_of(model, "model"))$value
  new_object("encoder", handle, source = source_of(model))
}
