#' How distinct are the bags?
#'
#' Reports the spectrum and entropies of the kernel matrix between bags, and their variances in feature space.
#' Compare them before and after [encode()] to see what an encoder did.
#'
#' @param x Bags, or a list that [as_bags()] takes. For `plot()`, the result.
#' @param inner The [kernel][gaussian_kernel] between points. A missing bandwidth comes from [fit_kernel()].
#' @param outer The kernel between bags. A missing bandwidth is their median distance.
#' @param ... Settings: `orders` of the Renyi entropies, and `precision`. For `plot()`, graphical parameters.
#' @return A list that includes the falling `spectrum`, the `entropy` of each of the `orders`, the
#'   `von_neumann_entropy`, the distributional `variance`, the `bag_variances`, and the kernels `inner` and
#'   `outer` that were used. `plot()` draws the spectrum.
#' @examples
#' found <- diagnostics(as_bags(ChickWeight, bag = "Chick", features = "weight"), orders = c(1, 2))
#' found
#' plot(found)
#' @export
diagnostics <- function(x, inner = gaussian_kernel(), outer = gaussian_kernel(), ...) {
  x <- as_bags(x)
  inner <- if (lacks_bandwidth(inner)) fit_kernel(x, inner) else as_kernel(inner)
  report <- native(
    "diagnostics",
    inner = kernel_handle(inner), outer = kernel_handle(outer, "outer"), x = bags_handle(x), .settings = list(...)
  )$value
  report$outer <- as_kernel(report$outer)
  structure(c(report[names(report) != "names"], list(inner = inner)), class = "distkern_diagnostics")
}

#' @export
print.distkern_diagnostics <- function(x, digits = 3L, ...) {
  cat_facts(x, digits)
  invisible(x)
}
