#' Exchange models, encoders and landmarks with other languages
#'
#' These files are the same from R, Julia, C and C++. A save is whole or not at all: after a failure, an
#' earlier file is intact.
#'
#' A model's file holds no ids, labels or fitted values of the training bags, so a loaded model has no `fitted()`,
#' `residuals()` or `plot()`. It holds their raw points only if it compares bags by exact sums, which is the default
#' for bags that average fewer than 100 points.
#'
#' The file also holds nothing that only R knows: the formula, the name of the column of ids, and the order of a
#' factor's levels. A loaded model therefore takes its features by their names, ready computed. Within R,
#' [saveRDS()] keeps everything, ids and labels too.
#'
#' @param model A model from [fit_model()].
#' @param encoder An encoder from [fit_encoder()].
#' @param landmarks Landmarks from [fit_landmarks()].
#' @param file A path.
#' @return The loaded object; or, from saving, `file`, invisibly.
#' @examples
#' x <- as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time"))
#' file <- tempfile(fileext = ".safetensors")
#' save_model(fit_model(x, unique(ChickWeight[c("Chick", "Diet")])), file)
#' predict(load_model(file), x[1:3])
#'
#' save_encoder(fit_encoder(x, steps = 10), file)
#' load_encoder(file)
#' unlink(file)
#' @export
save_model <- function(model, file) {
  save_object("model", model, file)
}

#' @rdname save_model
#' @export
load_model <- function(file) {
  load_object("model", file)
}

#' @rdname save_model
#' @export
save_encoder <- function(encoder, file) {
  save_object("encoder", encoder, file)
}

#' @rdname save_model
#' @export
load_encoder <- function(file) {
  load_object("encoder", file)
}

#' @rdname save_model
#' @export
save_landmarks <- function(landmarks, file) {
  save_object("landmarks", landmarks, file)
}

#' @rdname save_model
#' @export
load_landmarks <- function(file) {
  load_object("landmarks", file)
}

as_path <- function(file) {
  if (!is_string(file)) {
    fail("`file` must be one path")
  }
  path.expand(file)
}

save_object <- function(kind, object, file) {
  native(paste0(kind, "_save"), x = handle_of(object, kind), file = as_path(file))
  invisible(file)
}

load_object <- function(kind, file) {
  new_object(kind, native(paste0(kind, "_load"), file = as_path(file))$value)
}
