#' Learning from bags of samples
#'
#' Each example is a bag of points, such as the cells of a patient. [as_bags()] makes bags, [gram()] and
#' [distances()] compare them, [fit_encoder()] learns a map of their points without labels, and [fit_model()]
#' classifies or regresses. [cross_validate()] says how good a model is, and [explain()] which points drive it.
#' [map_bags()] and [test_groups()] give a first look.
#'
#' @section Settings:
#' Named arguments in `...` go to the library, which holds every default. A name that the call does not use
#' is an error that lists those it does. The manual's page `docs/options.md` has their ranges.
#'
#' A call that takes a `seed` draws it from R's generator unless you give one, so [set.seed()] makes it repeatable.
#'
#' @section Conditions:
#' Errors have the class `distkern_error` and one that says more, such as `distkern_data_error` or
#' `distkern_option_error`. Warnings have the class `distkern_warning`.
#'
#' @section Long work:
#' An interrupt stops any call; [stopped_encoder()] recovers interrupted training.
#' In an interactive session, a call shows its progress after two seconds.
#' `options(distkern.progress = )` takes `TRUE`, `FALSE`, or a function of the stage and the fraction done.
#'
#' @section Saving and workers:
#' Bags, kernels and all fitted objects work with [saveRDS()], [serialize()], forks and cluster workers.
#' [save_model()] writes a file that other languages read too.
#'
#' @useDynLib distkern, .registration = TRUE, .fixes = "C_"
#' @importFrom stats fitted predict residuals
#' @keywords internal
"_PACKAGE"

#' Threads and the device
#'
#' `distkern_setup()` chooses where this R process computes from now on. Settings that are left out return to
#' their defaults. `distkern_info()` says what is in use.
#'
#' @param ... Settings: `threads`, `device` and `instruction_set`.
#' @return A list with the library's version, the device and the threads; invisibly for `distkern_setup()`.
#' @examples
#' distkern_setup(threads = 1)
#' distkern_info()
#' distkern_setup()
#' @export
distkern_setup <- function(...) {
  settings <- list(...)
  session$context <- new_context(settings)
  session$settings <- settings
  session$threads_set_by <- if (isTRUE(settings[["threads"]] > 0)) Sys.getpid()
  invisible(distkern_info())
}

new_context <- function(settings) {
  native("context_new", .settings = c(settings, index_base = 1), .context = NULL)$value
}

#' @rdname distkern_setup
#' @export
distkern_info <- function() {
  c(.Call(C_versions), native("context_describe")$value)
}

context <- function() {
  if (is.null(session$context)) {
    distkern_setup()
  }
  session$context
}

progress_reporter <- function() {
  wanted <- getOption("distkern.progress", interactive())
  if (is.function(wanted)) {
    list(update = wanted, close = invisible)
  } else if (isTRUE(wanted)) {
    progress_line()
  }
}

# One line on the console, which appears once the work has proved long and is erased at its end.
progress_line <- function(delay = 2) {
  started <- proc.time()[["elapsed"]]
  shown <- ""
  show <- function(line) {
    if (line != shown) {
      message("\r", strrep(" ", nchar(shown)), "\r", line, appendLF = FALSE)
    }
    shown <<- line
  }
  update <- function(stage, fraction) {
    if (proc.time()[["elapsed"]] - started >= delay) {
      show(sprintf("%s: %.0f%%", stage, 100 * fraction))
    }
  }
  list(update = update, close = function() show(""))
}
