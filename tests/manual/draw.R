# Runs a page's examples and saves what they draw under the page's name: Rscript draw.R FOLDER PAGE.R
arguments <- commandArgs(TRUE)
page <- sub("[.]R$", "", basename(arguments[2L]))
png(file.path(arguments[1L], paste0(page, ".png")), width = 1300, height = if (page == "study") 860 else 500,
    res = 115)
source(arguments[2L], print.eval = TRUE)
invisible(dev.off())
