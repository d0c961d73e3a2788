#' Kernels between points
#'
#' `gaussian_kernel()` is \eqn{\exp(-r^2 / (2 \sigma^2))}{exp(-r^2 / (2 sigma^2))} at distance \eqn{r}.
#' `as_kernel()` makes a kernel of any family, such as `"laplacian"`, `"matern52"`, `"energy"` or
#' `"polynomial"`; an unknown name is an error that lists them all. Kernels can be added, and multiplied by a
#' number that is not negative. Wherever a kernel is wanted, its text will do.
#'
#' `fit_kernel()` chooses the bandwidths that a kernel lacks from the distances between points. Fit it to the
#' training bags, and use the same kernel for new bags.
#'
#' @param bandwidth The width \eqn{\sigma}{sigma}, or one for each feature in turn. Without it, the kernel is
#'   still to be fitted.
#' @param kernel A family's name, a kernel, or a kernel as text, such as `"0.5*cauchy(1) + linear"`.
#' @param x Bags, or a list that [as_bags()] takes.
#' @param ... For `as_kernel()`, the family's parameters. For `fit_kernel()`, settings.
#' @return A kernel, of class `distkern_kernel`: a list of its text (`kernel`), and its terms' `family`,
#'   `weight` and `bandwidth`. Only the text is read back.
#' @examples
#' gaussian_kernel(bandwidth = 2)
#' 0.5 * as_kernel("matern52", bandwidth = c(1, 2)) + as_kernel("linear")
#' fit_kernel(as_bags(iris, bag = "Species"), kernel = "laplacian")
#' @export
gaussian_kernel <- function(bandwidth = NULL) {
  as_kernel("gaussian", bandwidth = bandwidth)
}

#' @rdname gaussian_kernel
#' @export
as_kernel <- function(kernel, ...) {
  parameters <- as_settings(list(...))
  if (length(parameters) > 0L) {
    kernel <- paste0(kernel_text(kernel), "(", toString(unlist(Map(spell, names(parameters), parameters))), ")")
  }
  new_kernel(kernel_handle(kernel))
}

spell <- function(name, values) {
  if (!is.numeric(values) || anyNA(values)) {
    fail("the ", name, " must be numbers")
  }
  paste0(name, "=", paste(number_text(values), collapse = " "))
}

#' @rdname gaussian_kernel
#' @export
fit_kernel <- function(x, kernel = NULL, ...) {
  new_kernel(native("fit_kernel", x = bags_handle(as_bags(x)), .settings = list(kernel = kernel, ...))$value)
}

# A kernel is its report, which is plain data. Each call makes the native kernel again from its text.
new_kernel <- function(handle) {
  force(handle)
  on.exit(release(handle))
  structure(describe("kernel", handle), class = "distkern_kernel")
}

is_kernel <- function(x) {
  inherits(x, "distkern_kernel")
}

kernel_text <- function(kernel, argument = "kernel") {
  if (is_kernel(kernel)) {
    return(kernel[["kernel"]])
  }
  if (!is_string(kernel)) {
    fail("`", argument, "` must be a kernel, such as gaussian_kernel(1), or its text, not ", class(kernel)[1L])
  }
  kernel
}

kernel_handle <- function(kernel, argument = "kernel") {
  native("kernel_parse", notation = kernel_text(kernel, argument))$value
}

lacks_bandwidth <- function(kernel) {
  is.null(kernel) || (if (is_kernel(kernel)) kernel else as_kernel(kernel))[["fitted"]] == 0
}

kernel_sum <- function(kernels, weights = NULL) {
  new_kernel(native("kernel_sum", kernels = lapply(kernels, kernel_handle), weights = weights)$value)
}

#' @export
`+.distkern_kernel` <- function(e1, e2) {
  kernel_sum(list(e1, e2))
}

#' @export
`*.distkern_kernel` <- function(e1, e2) {
  weight <- if (is_kernel(e1)) e2 else e1
  if (!is.numeric(weight) || length(weight) != 1L) {
    fail("a kernel can be multiplied only by one number")
  }
  kernel_sum(list(if (is_kernel(e1)) e1 else e2), as_numbers(weight))
}

#' @export
format.distkern_kernel <- function(x, ...) {
  kernel_text(x)
}

#' @export
print.distkern_kernel <- function(x, ...) {
  cat("Kernel ", format(x), "\n", sep = "")
  invisible(x)
}
