#' Other distances between bags
#'
#' Fits a distance that is not a kernel mean. What it chooses from the bags (directions, a mixture, a width) is
#' kept, so that distances among training bags and from new bags agree. Pass it to [distances()] as `method`.
#' [fit_model()] and [cross_validate()] take the method's name, and fit it themselves.
#'
#' @param x Bags, or a list that [as_bags()] takes.
#' @param method `"sliced_wasserstein1"`, `"sliced_wasserstein2"`, `"fisher"` (Fisher vectors of a Gaussian
#'   mixture), `"density"` (smoothed densities) or `"hausdorff"`.
#' @param ... Settings: `directions`, `components` or `width`. Unused by `summary()`.
#' @param object A comparison.
#' @return A comparison, of class `distkern_comparison`. Its `summary()` holds what was chosen.
#' @examples
#' x <- as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time"))
#' sliced <- fit_comparison(x[1:40], "sliced_wasserstein2", directions = 32)
#' distances(x[41:42], x[1:4], method = sliced)
#' distances(x[1:4], method = "hausdorff")
#' @export
fit_comparison <- function(x, method, ...) {
  if (!is_string(method)) {
    fail("`method` must be the name of a method, such as \"sliced_wasserstein2\"")
  }
  handle <- native("fit_comparison", x = bags_handle(as_bags(x)), method = method, .settings = with_seed(list(...)))
  new_object("comparison", handle$value)
}

compare_by <- function(method, x, other, settings) {
  pair <- bag_pair(x, other, NULL, fit = FALSE)
  settings <- as_settings(settings)
  unfitted <- is.character(method)
  if (unfitted) {
    if (!is.null(other)) {
      fail("two sets of bags need a fitted `method`, so that training and test matrices agree: use ",
           "method = fit_comparison(training_bags, \"", method[1L], "\") for both")
    }
    for_comparing <- names(settings) %in% c("precision", "squared")
    method <- do.call(fit_comparison, c(list(pair$x, method), settings[!for_comparing]))
    settings <- settings[for_comparing]
  }
  results <- native_pair("compare", pair, settings, comparison = handle_of(method, "comparison", "method"))
  value <- as_distances(results$value, pair, fact(method, "method"))
  if (unfitted) `attr<-`(value, "comparison", method) else value
}

#' @export
print.distkern_comparison <- function(x, ...) {
  cat("Comparison by ", fact(x, "method"), " of bags with ", counted(fact(x, "dim"), "feature"), "\n", sep = "")
  cat_names("Features", fact(x, "features"))
  invisible(x)
}

#' @rdname fit_comparison
#' @export
summary.distkern_comparison <- function(object, ...) {
  new_summary(object, shown_elsewhere = c("dim", "features"))
}
