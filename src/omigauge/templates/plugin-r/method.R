# An example command: glmnet on the blocks side by side, for any type of outcome.
# It runs in a folder with train/BLOCK.csv, train/outcome.csv and test/BLOCK.csv, and writes
# predictions.csv there: values, probabilities or risk scores, a row per test row.
suppressMessages(library(glmnet))

setting <- function(name, default = "") Sys.getenv(paste0("OMIGAUGE_", toupper(name)), default)
set.seed(as.integer(setting("seed")))
family <- setting("family")
blocks <- strsplit(setting("blocks"), ",")[[1]]

read_table <- function(part, name) {
  data.matrix(read.csv(file.path(part, paste0(name, ".csv")), row.names = 1))
}
read_blocks <- function(part) do.call(cbind, lapply(blocks, read_table, part = part))
train <- read_blocks("train")
test <- read_blocks("test")
y <- read_table("train", "outcome")
y <- if (family == "cox") survival::Surv(y[, "time"], y[, "event"]) else y[, "outcome"]

means <- colMeans(train, na.rm = TRUE)
means[is.nan(means)] <- 0
complete <- function(x) {
  x[is.na(x)] <- means[col(x)[is.na(x)]]
  cbind(x, 0) # glmnet needs two columns, even for a block with one feature
}

fit <- cv.glmnet(complete(train), y, family = family, alpha = as.numeric(setting("alpha", "1")))
scale <- if (family == "cox") "link" else "response"
predictions <- predict(fit, complete(test), s = "lambda.min", type = scale)
write.csv(data.frame(sample_id = rownames(test), matrix(predictions, nrow(test))),
          "predictions.csv", row.names = FALSE)
