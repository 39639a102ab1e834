# Times glmnet for lasso.py. Usage: Rscript lasso.R FOLDER FAMILY N RHO WIDTH_OF_FIRST_BLOCK
# Prints a line when it is ready, and then the seconds of each run.
suppressMessages({library(glmnet); library(survival)})
options(warn = -1)
arguments <- commandArgs(TRUE)
family <- arguments[2]
n <- as.integer(arguments[3])
rho <- as.numeric(arguments[4])
first <- seq_len(as.integer(arguments[5]))

read <- function(name) {
  file <- file.path(arguments[1], name)
  drop(matrix(readBin(file, "double", file.size(file) / 8), n, byrow = TRUE))
}
x <- read("x")
y <- read("y")
folds <- read("folds") + 1
if (family == "cox") y <- Surv(rank(y[, 1], ties.method = "min"), y[, 2])  # glmnet refuses time 0

lasso <- function() cv.glmnet(x, y, family = family, foldid = folds, standardize = FALSE)

cooperative <- function() {
  path <- function(rows, lambda = NULL) {
    a <- scale(x[rows, ], scale = FALSE)
    augmented <- rbind(a, sqrt(rho) * cbind(-a[, first], a[, -first]))
    target <- c(y[rows] - mean(y[rows]), numeric(nrow(a)))
    glmnet(augmented, target, standardize = FALSE, intercept = FALSE, lambda = lambda)
  }
  lambda <- path(folds > 0)$lambda
  for (k in unique(folds)) predict(path(folds != k, lambda), x[folds == k, ])
}

cat("ready\n")
for (run in 1:3) {
  seconds <- system.time(if (rho > 0) cooperative() else lasso())[["elapsed"]]
  cat(seconds, "\n")
  flush(stdout())
  if (seconds > 1) break
}
