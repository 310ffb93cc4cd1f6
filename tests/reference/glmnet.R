# glmnet's coefficients at a tight threshold, for every family.
suppressMessages(library(glmnet))
glmnet.control(thresh = 1e-22, maxit = 1e8, fdev = 0, devmax = 1, mxit = 1000)
set.seed(1)

simulate <- function(n, p) {
  z <- matrix(rnorm(n * p), n) + 0.7 * rnorm(n)
  z[, 3] <- z[, 3] > 0
  eta <- z[, 1] - 0.6 * z[, 2] + 0.8 * z[, 3]
  x <- round(sweep(z, 2, rep_len(c(1, 10, 1, 0.5), p), "*") + rep(rep_len(c(0, 5, 0), p), each = n), 2)
  x[, p] <- 3
  noisy <- cbind(0, eta, z[, 2] - z[, 4]) + matrix(rlogis(3 * n), n)
  list(
    x = x, weights = round(runif(n, 0.2, 3), 1), offset = round(rnorm(n, 0, 0.4), 2),
    gaussian = round(20 + 4 * eta + rnorm(n, 0, 3), 2), binomial = rbinom(n, 1, plogis(eta)),
    poisson = rpois(n, exp(1 + eta / 3)), multinomial = max.col(noisy, "first") - 1
  )
}
sets <- list(tall = simulate(90, 6), wide = simulate(24, 36))

answer <- function(set, family, mixture, extras) {
  d <- sets[[set]]
  penalties <- if (set == "tall") c(0.5, 0.05, 0.002) else c(0.2, 0.03)
  fit <- glmnet(
    d$x, d[[family]], family = family, alpha = mixture, lambda = penalties,
    weights = if ("weights" %in% extras) d$weights, offset = if ("offset" %in% extras) d$offset,
    intercept = !("no_intercept" %in% extras)
  )
  stopifnot(length(fit$lambda) == length(penalties))
  stacked <- if (family == "multinomial") do.call(rbind, coef(fit)) else coef(fit)
  list(
    set = set, family = family, mixture = mixture, extras = I(extras), penalties = penalties,
    coefficients = unname(t(as.matrix(stacked))), nulldev = fit$nulldev, dev_ratio = fit$dev.ratio
  )
}

cases <- list()
for (family in c("gaussian", "binomial", "poisson", "multinomial")) {
  for (mixture in c(0, 0.4, 1)) {
    options <- list(character(), "weights", "no_intercept")
    if (family != "multinomial") options <- c(options, list(c("weights", "offset")))
    for (extras in options) cases <- c(cases, list(answer("tall", family, mixture, extras)))
    cases <- c(cases, list(answer("wide", family, mixture, character())))
  }
}
jsonlite::write_json(
  list(sets = sets, cases = cases), "tests/reference/glmnet.json", digits = I(10), auto_unbox = TRUE
)
