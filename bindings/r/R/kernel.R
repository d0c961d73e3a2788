#' Kernels between points
#'
#' `gaussian_kernel()` is \eqn{\exp(-r^2 / (2 \sigma^2))}{exp(-r^2 / (2 sigma^2))} at distance \eqn{r}.
#' `fit_kernel()` chooses the bandwidth from the distances between points. Fit it to the training bags, and
#' use the same kernel for new bags.
#'
#' @param bandwidth The width \eqn{\sigma}{sigma}.
#' @param x Bags, or a list that [as_bags()] takes.
#' @param ... Settings.
#' @return A kernel, of class `distkern_kernel`: a list of its family and parameters.
#' @examples
#' gaussian_kernel(bandwidth = 2)
#' fit_kernel(as_bags(iris, bag = "Species"))
#' @export
gaussian_kernel <- function(bandwidth) {
  new_kernel("gaussian", bandwidth = bandwidth)
}

#' @rdname gaussian_kernel
#' @export
fit_kernel <- function(x, ...) {
  as_kernel(native("fit_kernel", x = bags_handle(as_bags(x)), .settings = list(...))$value)
}

new_kernel <- function(family, ...) {
  as_kernel(kernel_handle(structure(list(kernel = family, ...), class = "distkern_kernel")))
}

# A kernel is its report, which is plain data. Each call makes the native kernel again from it.
as_kernel <- function(handle) {
  force(handle)
  on.exit(release(handle))
  structure(native("kernel_describe", x = handle)$value, class = "distkern_kernel")
}

kernel_parameters <- function(kernel) {
  unclass(kernel)[names(kernel) != "kernel"]
}

kernel_handle <- function(kernel, argument = "kernel") {
  if (!inherits(kernel, "distkern_kernel")) {
    fail("`", argument, "` must come from fit_kernel() or a function such as gaussian_kernel(), not be ",
         class(kernel)[1L])
  }
  parameters <- kernel_parameters(kernel)
  for (name in names(parameters)) {
    if (!is.numeric(parameters[[name]]) || length(parameters[[name]]) != 1L) {
      fail("`", name, "` must be one number")
    }
  }
  do.call(native, c(paste0("kernel_", kernel[["kernel"]]), lapply(parameters, as_numbers)))$value
}

#' @export
format.distkern_kernel <- function(x, ...) {
  parameters <- kernel_parameters(x)
  toString(c(paste(x[["kernel"]], "kernel"), paste(names(parameters), vapply(parameters, format, "", ...))))
}

#' @export
print.distkern_kernel <- function(x, ...) {
  cat(format(x, ...), "\n", sep = "")
  invisible(x)
}
