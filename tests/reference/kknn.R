# kknn's predictions for each kernel, on the rows of rpart.json.
stored <- jsonlite::read_json("tests/reference/rpart.json", simplifyVector = TRUE)
train <- as.data.frame(stored$train, stringsAsFactors = TRUE)
new <- as.data.frame(stored$new, stringsAsFactors = TRUE)[1:12, ]
kernels <- c(
  "optimal", "rectangular", "triangular", "epanechnikov", "biweight", "triweight", "cos", "inv",
  "gaussian", "rank"
)
settings <- list(c(k = 5, power = 2), c(k = 12, power = 1), c(k = 1, power = 1.5))

cases <- list()
for (outcome in c("value", "three")) for (kernel in kernels) for (setting in settings) {
  fit <- kknn::kknn(
    reformulate(c("a", "b", "c", "d"), outcome), train, new,
    k = setting[["k"]], distance = setting[["power"]], kernel = kernel
  )
  cases <- c(cases, list(list(
    outcome = outcome,
    args = list(neighbors = setting[["k"]], weight_func = kernel, dist_power = setting[["power"]]),
    predictions = unname(if (outcome == "value") fitted(fit) else fit$prob)
  )))
}
jsonlite::write_json(cases, "tests/reference/kknn.json", auto_unbox = TRUE, digits = I(13))
