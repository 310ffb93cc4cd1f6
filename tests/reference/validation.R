# Harrell's optimism correction, .632 and .632+, from their definitions, on rsample's bootstraps.
# The data are tidycv's own copies of swiss and affairs.
swiss <- read.csv("tidycv/datasets/swiss.csv")
affairs <- read.csv("tidycv/datasets/affairs.csv")
affairs$any <- as.integer(affairs$nbaffairs > 0)

quiet_glm <- function(...) suppressWarnings(glm(..., family = binomial, epsilon = 1e-12))
measures <- list(
  rmse = function(y, p) sqrt(mean((y - p)^2)),
  mae = function(y, p) mean(abs(y - p)),
  accuracy = function(y, p) mean((p > 0.5) == y),
  brier_class = function(y, p) mean((y - p)^2),
  roc_auc = function(y, p) (mean(rank(round(p, 10))[y == 1]) - (sum(y) + 1) / 2) / sum(y == 0),
  calibration_slope = function(y, p) coef(quiet_glm(y ~ qlogis(p)))[[2]],
  calibration_intercept = function(y, p) coef(quiet_glm(y ~ 1 + offset(qlogis(p))))[[1]]
)
# Each turns a measure into a loss. The .632+ rule is stated for losses only.
signs <- c(rmse = 1, mae = 1, accuracy = -1, brier_class = 1, roc_auc = -1)

validate <- function(data, outcome, learn, names, times, seed, ...) {
  set.seed(seed)
  samples <- lapply(rsample::bootstraps(data, times, ...)$splits, function(split) split$in_id)
  predictions <- lapply(samples, function(rows) learn(data[rows, ])(data))
  y <- data[[outcome]]
  fitted <- learn(data)(data)
  sapply(names, simplify = FALSE, function(name) {
    score <- measures[[name]]
    over <- function(f) mean(mapply(f, samples, predictions))
    apparent <- score(y, fitted)
    out_of_bag <- over(function(rows, p) score(y[-rows], p[-rows]))
    found <- list(
      apparent = apparent,
      optimism = apparent - over(function(rows, p) score(y[rows], p[rows]) - score(y, p)),
      ".632" = 0.368 * apparent + 0.632 * out_of_bag
    )
    if (name %in% names(signs)) {
      sign <- signs[[name]]
      gamma <- sign * score(rep(y, each = length(y)), rep(fitted, length(y)))
      err <- sign * apparent
      capped <- min(sign * out_of_bag, gamma)
      rate <- if (capped > err && gamma > err) (capped - err) / (gamma - err) else 0
      extra <- (capped - err) * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
      found[[".632+"]] <- found[[".632"]] + sign * extra
    }
    found
  })
}

linear <- function(formula) function(train) {
  fit <- lm(formula, train)
  function(new) predict(fit, new)
}
components <- function(train) {
  columns <- c("Agriculture", "Examination", "Education", "Catholic")
  rotation <- prcomp(train[columns], scale. = TRUE, rank. = 2)
  fit <- lm(train$Fertility ~ ., as.data.frame(rotation$x))
  function(new) predict(fit, as.data.frame(predict(rotation, new)))
}
logistic <- function(train) {
  fit <- quiet_glm(any ~ age + ym + religious + rate + sex, data = train)
  function(new) predict(fit, new, type = "response")
}
errors <- c("rmse", "mae")
answers <- list(
  linear = validate(
    swiss, "Fertility", linear(Fertility ~ Agriculture + Education + Catholic), errors, 25, 11
  ),
  useless = validate(
    swiss, "Infant.Mortality", linear(Infant.Mortality ~ Agriculture + Education), errors, 25, 12
  ),
  components = validate(swiss, "Fertility", components, errors, 10, 13),
  logistic = validate(affairs, "any", logistic, names(measures)[3:7], 10, 14, strata = "sex")
)
jsonlite::write_json(answers, "tests/reference/validation.json", auto_unbox = TRUE, digits = I(13))
