#' Learn an encoder without labels
#'
#' `fit_encoder()` learns a map of the points to the unit sphere under which the bags are as distinct as they
#' can be. Pass it to [fit_model()], or apply it with `encode()` or `predict()`. `encoder_kernel()` gives the
#' kernel between encoded points that it was trained for. `plot()` draws the loss of each training step.
#'
#' @param x Bags, or a list that [as_bags()] takes. For `encode()`, also a data frame like the one that the
#'   training bags came from. For `plot()`, an encoder.
#' @param encoder,object An encoder.
#' @param newdata What `encode()` takes as `x`.
#' @param ... Settings, such as `hidden`, `outputs`, `steps`, `learning_rate`, `objective` and `transform`.
#'   Without `seed`, one is drawn from R's generator, so [set.seed()] makes a fit repeatable. For `plot()`,
#'   graphical parameters.
#' @return An encoder, of class `distkern_encoder`. `encode()` and `predict()` give bags of encoded points.
#' @examples
#' x <- as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time"))
#' set.seed(1)
#' encoder <- fit_encoder(x, steps = 20, outputs = 4)
#' summary(encoder)
#' plot(encoder)
#' gram(encode(encoder, x[1:3]), kernel = encoder_kernel(encoder))
#' @export
fit_encoder <- function(x, ...) {
  x <- as_bags(x)
  handle <- native("fit_encoder", x = bags_handle(x), .settings = with_seed(list(...)))$value
  new_object("encoder", handle, source = source_of(x))
}

#' @rdname fit_encoder
#' @export
encode <- function(encoder, x, ...) {
  handle <- handle_of(encoder, "encoder")
  x <- new_bags_for(encoder, x)
  new_bags("encode", list(...), encoder = handle, x = bags_handle(x), source = source_of(x)["bag"])
}

#' @rdname fit_encoder
#' @export
predict.distkern_encoder <- function(object, newdata, ...) {
  encode(object, newdata, ...)
}

#' @rdname fit_encoder
#' @export
encoder_kernel <- function(encoder) {
  new_kernel(native("encoder_kernel", x = handle_of(encoder, "encoder"))$value)
}

#' @export
print.distkern_encoder <- function(x, ...) {
  loss <- fact(x, "loss")
  cat("Encoder with layers of ", paste(c(fact(x, "dim"), fact(x, "hidden"), fact(x, "outputs")), collapse = ", "),
      ", trained for ", counted(length(loss), "step"), "\n", sep = "")
  cat_names("Features", fact(x, "features"))
  if (length(loss) > 0L) {
    cat("Loss: from ", format(loss[1L], digits = 4L), " to ", format(loss[length(loss)], digits = 4L), "\n",
        sep = "")
  }
  invisible(x)
}

#' @rdname fit_encoder
#' @export
summary.distkern_encoder <- function(object, ...) {
  new_summary(object, shown_elsewhere = c("dim", "hidden", "outputs", "features", "loss", "entropy"))
}

#' @rdname fit_encoder
#' @export
plot.distkern_encoder <- function(x, ...) {
  loss <- fact(x, "loss")
  if (length(loss) == 0L) {
    fail("the encoder was trained for no steps, so there is nothing to plot")
  }
  plot_with(list(x = seq_along(loss), y = loss, type = "l", xlab = "step", ylab = "loss"), ...)
  invisible(x)
}
