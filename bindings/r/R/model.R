#' Fit a classifier or a regression
#'
#' Learns an outcome for each bag, choosing the model's settings from the training bags alone. A factor, text,
#' logical labels and numbers that are all 0 or 1 classify; other numbers regress.
#'
#' Labels that carry ids are joined to named bags by id: they may be in any order, repeat, and cover other
#' bags too. Bags that were grouped by id take no other labels, since a bare vector could misalign unnoticed.
#' For bags from a list, bare labels go by position.
#'
#' @param x Bags, or a list that [as_bags()] takes.
#' @param y The labels: a vector or factor, whose names are ids; a matrix of several outcomes, whose row names
#'   are ids; or a data frame with a column of ids and the outcome.
#' @param encoder An encoder from [fit_encoder()], which the model then applies to all bags itself.
#' @param groups Each bag's group, such as its patient: given like `y`, or as the name of a column of `y` or
#'   `data`. No split inside the fit separates a group.
#' @param bag The name of the column of ids, in `data` or in a data frame `y`. For `y`, the default is the
#'   column that the bags were grouped by.
#' @param outcome The outcome's columns in a data frame `y`. Not needed if it has just one besides the ids.
#' @param formula The outcome and the features, such as `status ~ log(a) + b`. The outcome must not vary within
#'   a bag; `cbind(u, v)` gives several. `.` stands for the other columns that vary within bags.
#' @param data A data frame with a row for each point.
#' @param weights The points' weights: the name of a column of `data`, or a vector.
#' @param ... Settings, such as `task`, `learner`, `transform`, `bandwidth`, `outer`, `penalty` and `cost`.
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
#' @export
fit_model <- function(x, ...) {
  UseMethod("fit_model")
}

#' @rdname fit_model
#' @export
fit_model.default <- function(x, y, encoder = NULL, groups = NULL, ..., bag = NULL, outcome = NULL) {
  if (is.data.frame(x)) {
    fail("for a long data frame, use fit_model(outcome ~ ., data, bag = \"id\"), or as_bags() first")
  }
  x <- as_bags(x)
  if (is.data.frame(y)) {
    found <- labels_in_table(y, x, bag, outcome, groups)
    return(fit_labelled(x, found$labels, found$groups, encoder, list(...)))
  }
  if (!is.null(bag) || !is.null(outcome)) {
    fail("`bag` and `outcome` name columns of `y`, which is not a data frame")
  }
  fit_labelled(x, labelled(y), labelled(groups), encoder, list(...))
}

#' @rdname fit_model
#' @export
fit_model.formula <- function(formula, data, bag, encoder = NULL, groups = NULL, weights = NULL, ...) {
  if (length(formula) != 3L || missing(data) || !is.data.frame(data) || missing(bag)) {
    fail("give an outcome, a data frame and its column of ids: fit_model(outcome ~ ., data, bag = \"id\")")
  }
  ids <- id_text(per_row(bag, data, "bag"))
  source <- list(bag = column_name(bag), weights = column_name(weights))
  labels <- chosen_labels(formula, data, ids, excluded = c(unlist(source), column_name(groups)))
  frame <- feature_frame(feature_terms(labels, environment(formula)), data)
  source$terms <- terms_to_keep(frame, data)
  source$columns <- intersect(all.vars(source$terms), names(data))
  x <- bags_by_id(frame_points(frame), per_row(bag, data, "bag"), per_row(weights, data, "weights"), list(), source)
  y <- eval(formula[[2L]], lapply(data, with_methods), environment(formula))
  fit_labelled(x, labelled(y, ids), groups_in_table(groups, data, ids), encoder, list(...))
}

fit_labelled <- function(x, labels, groups, encoder, settings) {
  encoder <- if (!is.null(encoder)) handle_of(encoder, "encoder")
  handle <- with_labels(labels, groups, function(labels) {
    native("fit_model", x = bags_handle(x), labels = labels, encoder = encoder, .settings = settings)$value
  })
  y <- labels$values
  new_object("model", handle, source = source_of(x), levels = levels(y), ordered = is.ordered(y))
}

#' @rdname fit_model
#' @param model A model that was fitted with an encoder.
#' @export
model_encoder <- function(model) {
  handle <- native("model_encoder", x = handle_of(model, "model"))$value
  new_object("encoder", handle, source = source_of(model))
}
