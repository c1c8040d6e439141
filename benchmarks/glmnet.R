# glmnet's lasso path for choosing.py, which passes arrays of doubles in the working directory.
suppressMessages(library(glmnet))
given <- function(name) readBin(name, "double", file.size(name) / 8)
found <- function(name, numbers) writeBin(as.double(numbers), paste0(name, ".out"))

y <- factor(given("y"))
bounds <- given("bounds")
folds <- given("folds")
X <- sparseMatrix(
  i = given("rows"), p = bounds, x = given("values"), index1 = FALSE,
  dims = c(length(y), length(bounds) - 1)
)
family <- if (nlevels(y) == 2) "binomial" else "multinomial"
seconds <- system.time(
  fit <- if (any(folds > 0)) {
    cv.glmnet(X, y, family = family, standardize = FALSE, foldid = folds)$glmnet.fit
  } else {
    glmnet(X, y, family = family, standardize = FALSE)
  }
)
coefs <- coef(fit) # with more than two classes, a list; the intercept comes first
entries <- summary(if (is.list(coefs)) do.call(rbind, coefs) else coefs)
found("seconds", seconds[["elapsed"]])
found("lambdas", fit$lambda)
found("places", entries$i)
found("points", entries$j)
found("weights", entries$x)
