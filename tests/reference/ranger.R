# ranger's default forests, with enough trees to settle, on the rows of rpart.json.
stored <- jsonlite::read_json("tests/reference/rpart.json", simplifyVector = TRUE)
train <- as.data.frame(stored$train, stringsAsFactors = TRUE)
new <- as.data.frame(stored$new, stringsAsFactors = TRUE)

answer <- function(outcome) {
  fit <- ranger::ranger(
    reformulate(c("a", "b", "c", "d"), outcome), train,
    num.trees = 3000, probability = outcome != "value", importance = "impurity", seed = 1
  )
  list(
    mtry = fit$mtry, min_n = fit$min.node.size, importance = as.list(fit$variable.importance),
    predictions = unname(predict(fit, new)$predictions)
  )
}
answers <- sapply(c("value", "two", "three"), answer, simplify = FALSE)
jsonlite::write_json(answers, "tests/reference/ranger.json", auto_unbox = TRUE, digits = I(6))
