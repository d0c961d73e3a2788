#' Map the bags
#'
#' Kernel principal components of the bags, under the `kernel` view of [fit_model()], with bag size removed.
#'
#' @param x Bags, a list that [as_bags()] takes, or a kernel matrix. For `plot()`, a map.
#' @param encoder An encoder from [fit_encoder()], to apply first.
#' @param adjust Confounders to remove, such as batch: a data frame or a vector named by bag.
#' @param ... Settings: `dimensions`, `distances = TRUE`, and those of [fit_model()] that say how bags are
#'   compared. For `plot()`, graphical parameters.
#' @return A list of class `distkern_map`, with the bags' `coordinates`, the share of their variance that each
#'   axis `explained`, and on request their `distances`, which [plot_distances()] draws.
#' @examples
#' map <- map_bags(as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time")))
#' map
#' plot(map, labels = setNames(ChickWeight$Diet, ChickWeight$Chick))
#' @export
map_bags <- function(x, encoder = NULL, ..., adjust = NULL) {
  settings <- with_method_for(x, list(...))
  x <- adjusted(bags_for_method(x, settings), adjust)
  info <- study("map_bags", x, encoder, settings)
  structure(list(
    coordinates = without_axis_names(info$coordinates), explained = info$explained,
    distances = if (!is.null(info[["distances"]])) as_distances(info$distances, list(x = x), info$method),
    info = c(info[setdiff(names(info), c("coordinates", "explained", "distances"))],
             list(grouped_by_id = fact(x, "grouped_by_id")))
  ), class = "distkern_map")
}

percent <- function(share) {
  paste0(signif(100 * share, 2L), "%")
}

#' @export
print.distkern_map <- function(x, ...) {
  cat("Map of ", counted(nrow(x$coordinates), "bag"), ", whose axes explain ", toString(percent(x$explained)),
      " of their variance\n", sep = "")
  cat_names("Adjusted for", fact(x, "confounders"))
  invisible(x)
}

#' Do bags differ?
#'
#' Permutation tests. `test_bags()` tests whether two bags come from one distribution, taking their points as
#' independent draws. `test_groups()` tests whether bags differ by their labels, which may be any that [fit_model()]
#' takes. The statistic is the unbiased Hilbert-Schmidt independence criterion (HSIC) over its sampling noise.
#'
#' `test_groups()` holds fixed all that is in `adjust` or `covariates`, or attached by
#' [with_covariates()]. Identical bags stay together in every shuffle, with a warning. It also warns if the labels
#' have too few distinct shuffles to give a small p-value.
#'
#' @inheritParams fit_model
#' @param x For `test_bags()`, two bags, such as `x[c("a", "b")]`; or the points of one, with `other`. For
#'   `test_groups()`, bags, a list that [as_bags()] takes, or a kernel matrix.
#' @param other The points of the second bag: a matrix, data frame or vector.
#' @param encoder An encoder from [fit_encoder()], to apply first.
#' @param groups Each bag's group, such as its patient, given like `y` or as the name of its column. Groups that
#'   have one label trade it whole, and the bags of any other group trade labels among themselves. So
#'   `groups` is how to give a paired or a repeated design.
#' @param adjust What to hold fixed, such as batch or age: the names of columns of `y`, or a data frame or vector named
#'   by bag.
#' @param covariates More names of columns of `y` to hold fixed.
#' @param bag The name of the column of ids in a data frame `y`.
#' @param ... Settings: `permutations`, and those of [fit_model()] that say how bags are compared.
#' @return An object of class `htest`. Its `null` holds the statistics of the permutations, `distinct_shuffles` says
#'   how many different ones there could be, and `covariates` names what was adjusted for. For `test_groups()`,
#'   `terms` has each term's effect size as in PERMANOVA: `r_squared` is the share of the variation among the bags that
#'   it explains beyond the other terms, and `omega_squared` is that less what chance would give.
#' @examples
#' test_bags(as_bags(iris, bag = "Species")[c("versicolor", "virginica")])
#' test_bags(rnorm(100), rnorm(100, sd = 2))
#'
#' x <- as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time"))
#' test_groups(x, ChickWeight, outcome = "Diet")
#' @export
test_bags <- function(x, other = NULL, encoder = NULL, ...) {
  data <- paste(c(argument_text(substitute(x)), if (!is.null(other)) argument_text(substitute(other))),
                collapse = " and ")
  if (!is.null(other) && (inherits(x, "distkern_bags") || inherits(other, "distkern_bags"))) {
    fail("give both bags as one subset, such as x[c(1, 2)], or the points of each, such as x[[1]] and x[[2]]")
  }
  pair <- as_bags(if (is.null(other)) x else list(x, other))
  report <- study("test_bags", pair, encoder, list(...))
  new_test(report, "Kernel permutation test of two bags", data, "the bags come from different distributions")
}

#' @rdname test_bags
#' @export
test_groups <- function(x, y, encoder = NULL, groups = NULL, ..., adjust = NULL, covariates = NULL, bag = NULL,
                        outcome = NULL) {
  data <- paste(argument_text(substitute(x)), "by", toString(outcome %||% argument_text(substitute(y))))
  problem <- problem_from_bags(x, y, encoder, list(groups = groups), list(...), covariates, bag, outcome, adjust)
  report <- solve_problem("test_groups", problem)
  new_test(report, "Kernel permutation test of bags against labels", data, "the bags differ by their labels")
}

# Under do.call() an argument is its whole value, so only its first line is written out.
argument_text <- function(expression) {
  deparse(expression, nlines = 1L)
}

new_test <- function(report, method, data, alternative) {
  terms <- nan_as_na(report[["terms"]])
  structure(c(list(
    statistic = c(`studentised HSIC` = report$statistic), parameter = c(permutations = length(report$null)),
    p.value = report$p_value, alternative = alternative, method = method,
    data.name = paste0(data, if (length(report$covariates) > 0L) ", adjusted for ", toString(report$covariates))
  ), report[setdiff(names(report), c("statistic", "p_value", "terms"))], list(
    terms = if (length(terms) > 0L) data.frame(`rownames<-`(terms, make.unique(rownames(terms))))
  )), class = c("distkern_test", "htest"))
}

#' @export
print.distkern_test <- function(x, digits = getOption("digits"), ...) {
  NextMethod()
  if (!is.null(x$terms)) {
    print(signif(as.matrix(x$terms), max(1L, digits - 4L)), na.print = "")
  }
  invisible(x)
}
