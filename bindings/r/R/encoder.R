#' Learn an encoder without labels
#'
#' `fit_encoder()` learns a map of the points to the unit sphere under which the bags are as distinct as they
#' can be. Pass it to [fit_model()], or apply it with `encode()` or `predict()`. `encoder_kernel()` gives the
#' kernel between encoded points that it was trained for. Points get a network, and [count bags][count_bags] a
#' table with a vector for each item.
#'
#' @param x Bags, or a list that [as_bags()] takes. For `encode()`, also a data frame like the one that the
#'   training bags came from.
#' @param encoder,object An encoder.
#' @param newdata What `encode()` takes as `x`.
#' @param ... Settings, such as `hidden`, `outputs`, `steps`, `learning_rate`, `objective`, `transform`, the
#'   [kernels][gaussian_kernel] `kernel` and `outer`, and `preset = "paper"` for the published ones.
#' @seealso [resume_encoder()], [training_history()], [item_kernel()].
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
  train("fit_encoder", x, with_seed(list(...)), source_of(x))
}

# An interrupt still stops the caller's code, as it should. The library has left the encoder so far in `results`.
train <- function(name, x, settings, source, ...) {
  results <- new_results()
  finished <- FALSE
  on.exit(if (!finished && !is.null(results$value)) {
    session$stopped <- new_object("encoder", results$value, source = source)
    message("Training stopped after ", counted(fact(session$stopped, "steps"), "step"),
            ". stopped_encoder() returns the encoder so far.")
  })
  settings[["when_stopped"]] <- settings[["when_stopped"]] %||% "keep"
  native(name, x = bags_handle(x), ..., .settings = settings, .results = results)
  finished <- TRUE
  new_object("encoder", results$value, source = source)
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

#' Stop and resume training
#'
#' `resume_encoder()` trains a copy of an encoder further, with its own settings. On the same bags, the result
#' is identical to one run that was never stopped, even if the encoder was saved in between.
#'
#' When an interrupt (Ctrl-C) or a time limit stops training, the work is not lost: `stopped_encoder()` returns
#' the encoder from the latest run that was stopped in this R process.
#'
#' @param encoder An encoder from [fit_encoder()].
#' @param x The training bags, or the data frame that they came from.
#' @param ... Settings: `steps` is the total to reach. The default is the number last asked for.
#' @return An encoder.
#' @examples
#' x <- as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time"))
#' resume_encoder(fit_encoder(x, steps = 10), x, steps = 20)
#'
#' impatient <- options(distkern.progress = function(stage, fraction) if (fraction > 0) stop("enough"))
#' try(fit_encoder(x, steps = 1e6))
#' options(impatient)
#' stopped_encoder()
#' @export
resume_encoder <- function(encoder, x, ...) {
  handle <- handle_of(encoder, "encoder")
  x <- new_bags_for(encoder, x)
  train("resume_encoder", x, list(...), source_of(encoder) %||% source_of(x), encoder = handle)
}

#' @rdname resume_encoder
#' @export
stopped_encoder <- function() {
  session$stopped %||% fail("no training has been stopped in this R process")
}

#' What a table encoder learnt about the items
#'
#' `item_vectors()` gives each item's point on the sphere, and `item_kernel()` the learned kernel between items.
#' An item that no training bag held has a vector of zeros.
#'
#' @param encoder An encoder that [fit_encoder()] fitted to [count bags][count_bags].
#' @param items The items wanted, by name or position. The default is all.
#' @return A matrix with a row for each item.
#' @examples
#' counts <- rbind(c(cat = 2, dog = 1, oak = 0, elm = 0), c(1, 3, 0, 0), c(0, 0, 2, 1), c(0, 0, 1, 4))
#' encoder <- fit_encoder(count_bags(counts), steps = 50, outputs = 3)
#' item_vectors(encoder)
#' item_kernel(encoder, c("cat", "dog", "oak"))
#' @export
item_kernel <- function(encoder, items = NULL) {
  gram(item_bags(encoder, items), kernel = encoder_kernel(encoder))
}

#' @rdname item_kernel
#' @export
item_vectors <- function(encoder, items = NULL) {
  x <- item_bags(encoder, items)
  `rownames<-`(as.matrix(x), names(x))
}

item_bags <- function(encoder, items) {
  x <- new_bags("encoder_items", NULL, x = handle_of(encoder, "encoder"))
  if (is.character(items) && !is.null(names(x))) {
    find_columns(items, names(x), "the encoder", what = "item")
  }
  if (is.null(items)) x else x[items]
}

#' How training went
#'
#' Each figure is of one step's batch, before the step. The loss and the Renyi entropy of order 2 are recorded
#' at every step, and the rest at every `diagnostics_every` steps.
#'
#' @param encoder,x An encoder from [fit_encoder()].
#' @param which The panels to draw. `"norms"` is one more.
#' @param ... Graphical parameters.
#' @return A list of `steps`, a data frame with the `loss` and `entropy`; `diagnostics`, a data frame with the
#'   `von_neumann_entropy` and the distributional `variance`, which is `mean_squared_norm` less
#'   `mixture_squared_norm`; and `spectrum`, a matrix with a row for each row of `diagnostics`.
#' @examples
#' encoder <- fit_encoder(as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time")),
#'                        steps = 50)
#' training_history(encoder)$diagnostics
#' plot(encoder)
#' @export
training_history <- function(encoder) {
  info <- describe("encoder", handle_of(encoder, "encoder"))
  list(
    steps = data.frame(step = seq_along(info[["loss"]]) - 1, info[c("loss", "entropy")]),
    diagnostics = data.frame(step = info[["diagnostic_steps"]], info[recorded_diagnostics]),
    spectrum = without_axis_names(info[["spectrum"]])
  )
}

recorded_diagnostics <- c("von_neumann_entropy", "variance", "mean_squared_norm", "mixture_squared_norm")

#' @export
print.distkern_encoder <- function(x, ...) {
  loss <- fact(x, "loss")
  shape <- if (is.null(fact(x, "items"))) {
    paste("with layers of", toString(c(fact(x, "dim"), fact(x, "hidden"), fact(x, "outputs"))))
  } else {
    paste("with a table of", counted(fact(x, "items"), "item"), "by", counted(fact(x, "outputs"), "output"))
  }
  unfinished <- if (fact(x, "planned_steps") > length(loss)) paste(" of", with_commas(fact(x, "planned_steps")))
  cat("Encoder ", shape, ", trained for ", counted(length(loss), "step"), unfinished, "\n", sep = "")
  cat_names("Features", fact(x, "features"))
  cat_names("Items", fact(x, "item_names"))
  if (length(loss) > 0L) {
    cat("Loss: from ", format(loss[1L], digits = 4L), " to ", format(loss[length(loss)], digits = 4L), "\n",
        sep = "")
  }
  invisible(x)
}

#' @rdname fit_encoder
#' @export
summary.distkern_encoder <- function(object, ...) {
  new_summary(object, shown_elsewhere = c(
    "dim", "hidden", "outputs", "features", "items", "item_names", "steps", "planned_steps", "loss", "entropy",
    "diagnostic_steps", "spectrum", recorded_diagnostics, "family", "weight", "bandwidth", "fitted"
  ))
}
