# The main job, with the package in the library that the command line names.
library(distkern, lib.loc = commandArgs(TRUE))

set.seed(1)
spread <- rep(c(1, 3), 15)
x <- as_bags(lapply(spread, function(sd) matrix(rnorm(200, sd = sd), ncol = 2)))
y <- factor(ifelse(spread > 1, "wide", "narrow"))
model <- fit_model(x[1:20], y[1:20], encoder = fit_encoder(x[1:20], steps = 20))
stopifnot(identical(predict(model, x[21:30]), y[21:30]))
cat("distkern", commandArgs(TRUE), "classified 10 new bags correctly\n")
