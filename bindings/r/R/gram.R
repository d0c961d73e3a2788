#' Compare bags
#'
#' `gram()` gives the weighted mean of the kernel over all pairs of points, for each pair of bags.
#' `self_terms()` gives just its diagonal. `distances()` gives the maximum mean discrepancy,
#' \eqn{\sqrt{G_{ii} + G_{jj} - 2 G_{ij}}}{sqrt(G[i, i] + G[j, j] - 2 G[i, j])}.
#'
#' @param x,other Bags, or lists that [as_bags()] takes: `x` for the rows, and `other` for the columns.
#'   Without `other`, `x` is compared with itself in half the time.
#' @param kernel A [kernel][gaussian_kernel]. `gram()` also takes a list of them, which share one pass over
#'   the points. If the kernel or its bandwidth is left out, [fit_kernel()] is applied to `x`, and the result
#'   has that kernel as the attribute `"kernel"`. With `other` it must be complete, so that training and test
#'   matrices cannot disagree.
#' @param ... Settings: `precision`; `tolerance`, the relative error allowed in the squared distances, which
#'   makes the cost linear in the points where it can; and for `distances()` also `squared` and `debiased`.
#' @param method Instead of a kernel, another distance: the result of [fit_comparison()], or the name of its
#'   method, which is then fitted to `x` and returned as the attribute `"comparison"`.
#' @param cluster A cluster from [parallel::makeCluster()], to spread the work over. See [distkern-clusters].
#' @param report Whether to add the attribute `"report"`, a list that says how the work was done.
#' @return `gram()` gives a matrix, or a list of them for a list of kernels; `kernlab::as.kernelMatrix()`
#'   takes it as it is. `distances()` gives a [dist] object, or a matrix with `other`. `self_terms()` gives
#'   a vector. All carry the bags' names.
#' @examples
#' x <- as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time"))
#' training <- gram(x[1:40])
#' gram(x[41:42], x[1:40], kernel = attr(training, "kernel"))[, 1:4]
#' self_terms(x[1:4], gaussian_kernel(50))
#' plot(hclust(distances(x)))
#' attr(gram(x, tolerance = 0.01, report = TRUE), "report")$route
#' @export
gram <- function(x, other = NULL, kernel = NULL, ..., cluster = NULL, report = FALSE) {
  several <- is_plain_list(kernel)
  pair <- bag_pair(x, other, kernel, fit = !several && lacks_bandwidth(kernel))
  settings <- with_seed_if_approximate(list(...))
  results <- if (!is.null(cluster)) {
    gram_on_cluster(cluster, pair, several, settings, report)
  } else if (several) {
    native_pair("grams", pair, settings, kernels = lapply(kernel, kernel_handle))
  } else {
    native_pair("gram", pair, settings, kernel = kernel_handle(pair$kernel))
  }
  finish <- function(value) annotate(named_by_pair(value, pair), pair, results, report)
  if (several) stats::setNames(lapply(results$value, finish), names(kernel)) else finish(results$value)
}

#' @rdname gram
#' @export
distances <- function(x, other = NULL, kernel = NULL, ..., method = NULL, report = FALSE) {
  if (!is.null(method)) {
    if (!is.null(kernel) || report) {
      fail("distances by `method` take no `kernel`, and give no `report`")
    }
    return(compare_by(method, x, other, list(...)))
  }
  pair <- bag_pair(x, other, kernel)
  results <- native_pair("distances", pair, with_seed_if_approximate(list(...)), kernel = kernel_handle(pair$kernel))
  annotate(as_distances(results$value, pair, "maximum mean discrepancy"), pair, results, report)
}

as_distances <- function(value, pair, method) {
  value <- named_by_pair(value, pair)
  if (is.null(pair$other)) structure(stats::as.dist(value), call = NULL, method = method) else value
}

# Exact sums draw nothing, and so leave R's generator alone.
with_seed_if_approximate <- function(settings) {
  if (is.null(settings[["tolerance"]])) settings else with_seed(settings)
}

#' @rdname gram
#' @export
self_terms <- function(x, kernel = NULL, ..., report = FALSE) {
  pair <- bag_pair(x, NULL, kernel)
  shapes <- list(value = c(length(pair$x), 1))
  results <- native_pair("self_terms", pair, list(...), kernel = kernel_handle(pair$kernel), shapes = shapes)
  annotate(stats::setNames(results$value[, 1L], names(pair$x)), pair, results, report)
}

bag_pair <- function(x, other, kernel, fit = lacks_bandwidth(kernel)) {
  if (is_kernel(other)) {
    fail("the second argument is the other bags; give the kernel by name, as `kernel = `")
  }
  x <- as_bags(x)
  # Count bags without coordinates have no distances to fit a kernel to, so theirs cannot disagree.
  if (fit && !is.null(other) && fact(x, "dim") > 0) {
    fail("two sets of bags need a `kernel` with its bandwidth, so that training and test matrices agree: use ",
         "kernel = fit_kernel(training_bags) for both, or attr(training_gram, \"kernel\")")
  }
  other <- if (!is.null(other)) as_bags(other)
  list(x = x, other = other, kernel = if (fit) fit_kernel(x, kernel) else kernel, fitted = fit)
}

native_pair <- function(name, pair, settings, ...,
                        shapes = list(value = c(fact(pair$x, "bags"), fact(pair$other %||% pair$x, "bags")))) {
  native(name, a = bags_handle(pair$x), b = bags_handle(pair$other), shapes = shapes, ..., .settings = settings)
}

named_by_pair <- function(value, pair) {
  names <- list(names(pair$x), names(pair$other %||% pair$x))
  if (any(lengths(names) > 0L)) {
    dimnames(value) <- names
  }
  value
}

annotate <- function(value, pair, results, report) {
  if (pair$fitted) {
    attr(value, "kernel") <- pair$kernel
  }
  if (report) {
    attr(value, "report") <- results$report
  }
  value
}

#' Gradients in the points
#'
#' `gram_backward()` gives the gradient of `sum(upstream * gram(x, other, kernel))`. `entropy_loss()` gives
#' the loss that [fit_encoder()] minimises, for the points as they are. With them you can train an encoder of
#' your own.
#'
#' @inheritParams gram
#' @param kernel,inner The [kernel][gaussian_kernel] between points.
#' @param upstream A matrix shaped like the Gram.
#' @param outer The kernel between bags.
#' @param gradient Whether to compute the gradient too.
#' @param ... Settings: `precision`, and for `entropy_loss()` also `objective` and `logdet`.
#' @return A list. From `gram_backward()` it has the gradients `x` and `other`; from `entropy_loss()`, the
#'   `loss`, the `entropy` and the `gradient`. Each gradient is laid out like `as.matrix()` of its bags.
#' @examples
#' x <- as_bags(iris, bag = "Species")
#' head(gram_backward(x, kernel = gaussian_kernel(1), upstream = diag(3))$x)
#' str(entropy_loss(x, inner = gaussian_kernel(1), outer = gaussian_kernel(0.5)))
#' @export
gram_backward <- function(x, other = NULL, kernel, upstream, ..., report = FALSE) {
  pair <- bag_pair(x, other, kernel, fit = FALSE)
  results <- native_pair(
    "gram_backward", pair, list(...),
    kernel = kernel_handle(kernel), upstream = as_points(upstream, owner = "`upstream`"),
    shapes = list(x = points_shape(pair$x), other = points_shape(pair$other))
  )
  gradients <- list(x = with_features(results$x, pair$x), other = with_features(results$other, pair$other))
  annotate(gradients, pair, results, report)
}

#' @rdname gram_backward
#' @export
entropy_loss <- function(x, inner, outer, gradient = TRUE, ..., report = FALSE) {
  x <- as_bags(x)
  results <- native(
    "entropy_loss",
    inner = kernel_handle(inner, "inner"), outer = kernel_handle(outer, "outer"), x = bags_handle(x),
    shapes = list(gradient = if (gradient) points_shape(x)), .settings = list(...)
  )
  structure(
    list(loss = results$loss, entropy = results$report[["entropy"]], gradient = with_features(results$gradient, x)),
    report = if (report) results$report
  )
}
