# Answers from yardstick, caret and pROC for the metrics, curves, confusion matrix and DeLong's test.
suppressMessages({
  library(yardstick)
  library(jsonlite)
})
options(warn = -1)
set.seed(2718)
n <- 60
w <- sample(0:4, n, replace = TRUE) * 0.7

y <- rpois(n, 6) + 1
numeric <- data.frame(y = y, .pred = round(y * 0.8 + runif(n, 0.1, 4), 3), w = w)

classes <- function(levels, digits) {
  y <- sample(seq_along(levels), n, replace = TRUE, prob = seq_along(levels))
  raw <- exp(matrix(rnorm(n * length(levels)), n) + outer(y, seq_along(levels), "=="))
  p <- pmax(floor(raw / rowSums(raw) * 0.9 * 10^digits), 1)
  p[, 1] <- 10^digits - rowSums(p[, -1, drop = FALSE])
  colnames(p) <- paste0(".pred_", levels)
  data.frame(
    y = factor(levels[y], levels), .pred_class = factor(levels[max.col(p, "first")], levels),
    p / 10^digits, w = w
  )
}
sets <- list(
  numeric = numeric, binary = classes(c("ill", "well"), 5), ties = classes(c("ill", "well"), 1),
  multi = classes(c("a", "b", "c", "d"), 2)
)
sets$unpredicted <- within(sets$multi, .pred_class[.pred_class == "b"] <- "c")
sets$unobserved <- within(sets$multi, y[y == "b"] <- "d")
probs <- function(d) setdiff(grep("^.pred_", names(d), value = TRUE), ".pred_class")

cases <- list()
add <- function(set, metric, options = setNames(list(), character()), event = NULL) {
  d <- sets[[set]]
  f <- get(metric)
  columns <- if (set == "numeric") ".pred" else ".pred_class"
  if (inherits(f, "prob_metric")) columns <- if (is.null(event)) probs(d) else paste0(".pred_", event)
  for (weighted in c(FALSE, TRUE)) {
    args <- c(list(d, quote(y)), lapply(columns, as.name), options)
    if (identical(event, "well")) args$event_level <- "second"
    if (weighted) args$case_weights <- quote(w)
    # yardstick refuses weights for Hand-Till, and its weighted Brier score and biased ccc are not
    # those of repeated rows. These three answers come from the repeated rows themselves.
    hand_till <- metric == "roc_auc" && is.null(event) && !length(options)
    if (weighted && (hand_till || metric == "brier_class" || isTRUE(options$bias))) {
      args[[1]] <- d[rep(seq_len(n), round(w / 0.7)), ]
      args$case_weights <- NULL
    }
    # Its Brier score has no event_level.
    if (metric == "brier_class" && identical(event, "well")) next
    out <- do.call(f, args)
    cases[[length(cases) + 1]] <<- list(
      set = set, metric = metric, options = options, event = event, weighted = weighted,
      estimator = out$.estimator, value = out$.estimate
    )
  }
}
for (m in c(
  "rmse", "rsq", "rsq_trad", "mae", "mape", "smape", "ccc", "huber_loss", "poisson_log_loss"
)) add("numeric", m)
add("numeric", "ccc", list(bias = TRUE))
add("numeric", "huber_loss", list(delta = 1.5))
rates <- c("sens", "spec", "ppv", "npv", "precision", "recall", "f_meas", "bal_accuracy", "j_index")
areas <- c("roc_auc", "pr_auc", "average_precision")
losses <- c("brier_class", "mn_log_loss")
whole <- c("accuracy", "kap", "mcc")
for (event in c("ill", "well")) {
  for (m in c(rates, whole, areas, losses, "sensitivity", "specificity")) add("binary", m, event = event)
  for (m in areas) add("ties", m, event = event)
  add("binary", "f_meas", list(beta = 2), event)
}
for (set in c("multi", "unpredicted", "unobserved")) {
  for (m in c(rates, whole)) add(set, m)
  for (m in rates) for (e in c("macro_weighted", "micro")) add(set, m, list(estimator = e))
}
for (set in c("multi", "unobserved")) {
  for (m in c(areas, losses)) add(set, m)
  for (m in areas) add(set, m, list(estimator = "macro_weighted"))
  add(set, "roc_auc", list(estimator = "macro"))
}
for (k in c("linear", "quadratic")) add("multi", "kap", list(weighting = k))
add("multi", "f_meas", list(beta = 0.5))

curve <- function(f, set, weighted) {
  d <- sets[[set]]
  columns <- if (set == "multi") probs(d) else ".pred_ill"
  args <- c(list(d, quote(y)), lapply(columns, as.name))
  if (weighted) args$case_weights <- quote(w)
  table <- as.data.frame(do.call(f, args))
  table$.threshold <- as.character(table$.threshold)
  list(curve = f, set = set, weighted = weighted, table = table)
}
curves <- list()
for (f in c("roc_curve", "pr_curve")) {
  curves <- c(curves, list(curve(f, "ties", FALSE), curve(f, "ties", TRUE), curve(f, "multi", FALSE)))
}

b <- sets$binary
exact <- glm.control(epsilon = 1e-14)
calibration <- lapply(list(plain = rep(1, n), weighted = w), function(wt) {
  ill <- b$y == "ill"
  logit <- qlogis(b$.pred_ill)
  list(
    slope = coef(glm(ill ~ logit, quasibinomial, weights = wt, control = exact))[[2]],
    intercept = coef(glm(ill ~ offset(logit), quasibinomial, weights = wt, control = exact))[[1]]
  )
})
bins <- split(sets$ties, cut(sets$ties$.pred_ill, (0:5) / 5, labels = FALSE, include.lowest = TRUE))
calibration$curve <- do.call(rbind, lapply(names(bins), function(bin) {
  d <- bins[[bin]]
  ends <- prop.test(sum(d$y == "ill"), nrow(d), correct = FALSE)$conf.int
  data.frame(
    bin = as.integer(bin), predicted = mean(d$.pred_ill), observed = mean(d$y == "ill"),
    n = nrow(d), .lower = ends[1], .upper = ends[2]
  )
}))

confusion <- lapply(sets[c("binary", "multi")], function(d) {
  report <- caret::confusionMatrix(d$.pred_class, d$y)
  by_class <- as.data.frame(rbind(report$byClass))
  rownames(by_class) <- NULL
  list(
    counts = unclass(report$table), overall = as.list(report$overall), by_class = by_class,
    tidy = tidy(conf_mat(d, y, .pred_class))
  )
})

scores <- data.frame(y = b$y, one = b$.pred_ill, two = round(b$.pred_ill + rnorm(n, sd = 0.3), 1))
roc <- function(rows, name) {
  pROC::roc(scores$y[rows], scores[rows, name], levels = c("well", "ill"), direction = "<")
}
test <- function(one, two, paired) {
  out <- pROC::roc.test(one, two, method = "delong", paired = paired)
  unname(c(out$estimate, out$statistic, out$p.value, out$conf.int))
}
delong <- list(
  data = scores, paired = test(roc(1:n, "one"), roc(1:n, "two"), TRUE),
  unpaired = test(roc(1:25, "one"), roc(26:n, "two"), FALSE),
  interval = as.numeric(pROC::ci.auc(roc(1:n, "two"), conf.level = 0.9))
)

write_json(
  list(
    sets = sets, cases = cases, curves = curves, calibration = calibration, confusion = confusion,
    delong = delong
  ),
  "tests/reference/metrics.json",
  dataframe = "columns", auto_unbox = TRUE, digits = NA, na = "null", null = "null"
)
