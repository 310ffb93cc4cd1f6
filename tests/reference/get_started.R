# Five everyday tidymodels projects on the bundled data. tests/analyses/test_get_started.py ports them.
suppressPackageStartupMessages(library(tidymodels))
read <- function(name) {
  read.csv(file.path("tidycv/datasets", name), na.strings = c("", "NA"), stringsAsFactors = TRUE)
}
penguins <- read("penguins.csv")
affairs <- read("affairs.csv") |>
  mutate(affair = factor(ifelse(nbaffairs > 0, "some", "none"), c("some", "none"))) |>
  select(-nbaffairs)
answers <- list()

# Build a model.
lm_fit <- linear_reg() |>
  set_engine("lm") |>
  fit(body_mass_g ~ flipper_length_mm * species, data = penguins)
new_points <- expand.grid(flipper_length_mm = 200, species = c("Adelie", "Chinstrap", "Gentoo"))
answers$model <- list(
  tidy = tidy(lm_fit, conf.int = TRUE),
  mean = predict(lm_fit, new_data = new_points),
  conf_int = predict(lm_fit, new_data = new_points, type = "conf_int")
)

# Preprocess with a recipe.
dated <- affairs |>
  mutate(
    person = row_number(),
    asked = as.Date("1969-01-01") + (row_number() * 37) %% 120,
    occupation = factor(occupation),
    survey = "magazine"
  )
set.seed(222)
split <- initial_split(dated, prop = 3 / 4)
steps <- recipe(affair ~ ., data = training(split)) |>
  update_role(person, survey, new_role = "ID") |>
  step_date(asked, features = c("dow", "month"), keep_original_cols = FALSE) |>
  step_dummy(all_nominal_predictors()) |>
  step_zv(all_predictors())
glm_fit <- workflow() |>
  add_model(logistic_reg() |> set_engine("glm")) |>
  add_recipe(steps) |>
  fit(data = training(split))
augmented <- augment(glm_fit, testing(split))
answers$recipe <- list(
  roles = summary(steps) |> select(variable, role),
  tidy = glm_fit |> extract_fit_parsnip() |> tidy(),
  predictions = augmented |> select(person, .pred_class, .pred_some) |> head(20),
  curve = augmented |> roc_curve(truth = affair, .pred_some) |> select(specificity, sensitivity),
  auc = roc_auc(augmented, truth = affair, .pred_some)$.estimate
)

# Evaluate by resampling.
set.seed(123)
split <- initial_split(affairs, strata = affair)
set.seed(345)
folds <- vfold_cv(training(split), v = 10)
logistic <- workflow() |> add_model(logistic_reg()) |> add_formula(affair ~ .)
answers$resampling <- list(
  training = as.list(table(training(split)$affair)),
  metrics = logistic |> fit_resamples(folds) |> collect_metrics(),
  testing = logistic |> last_fit(split) |> collect_metrics()
)

# Tune a tree.
birds <- penguins |> drop_na() |> select(sex, bill_length_mm, bill_depth_mm, body_mass_g)
set.seed(123)
split <- initial_split(birds, strata = sex)
set.seed(234)
folds <- vfold_cv(training(split), v = 5)
tree <- workflow() |>
  add_model(
    decision_tree(cost_complexity = tune(), tree_depth = tune()) |>
      set_engine("rpart") |>
      set_mode("classification")
  ) |>
  add_formula(sex ~ .)
grid <- grid_regular(cost_complexity(c(-3, -1)), tree_depth(c(1, 3)), levels = 3)
tuned <- tree |> tune_grid(resamples = folds, grid = grid)
best <- select_best(tuned, metric = "accuracy")
answers$tuning <- list(
  grid = grid,
  metrics = collect_metrics(tuned),
  best = best,
  testing = tree |> finalize_workflow(best) |> last_fit(split) |> collect_metrics()
)

# A case study: a lasso on a validation set, then the test set.
# At the default `pool`, rsample merges the two classes when it draws the validation set.
set.seed(123)
split <- affairs |>
  mutate(occupation = factor(occupation)) |>
  initial_validation_split(strata = affair, pool = 0.01)
steps <- recipe(affair ~ ., data = training(split)) |>
  step_dummy(all_nominal_predictors()) |>
  step_zv(all_predictors()) |>
  step_normalize(all_predictors())
penalties <- 10^seq(-3, -1.3, length.out = 8)
# The path holds each penalty exactly, since glmnet would otherwise interpolate.
lasso <- workflow() |>
  add_model(
    logistic_reg(penalty = tune(), mixture = 1) |>
      set_engine("glmnet", path_values = !!rev(penalties), thresh = 1e-14)
  ) |>
  add_recipe(steps)
tuned <- lasso |>
  tune_grid(
    validation_set(split),
    grid = tibble(penalty = penalties),
    control = control_grid(save_pred = TRUE),
    metrics = metric_set(roc_auc, mn_log_loss)
  )
best <- select_best(tuned, metric = "roc_auc")
answers$case_study <- list(
  sizes = c(nrow(training(split)), nrow(validation(split)), nrow(testing(split))),
  metrics = collect_metrics(tuned),
  best = best,
  testing = lasso |> finalize_workflow(best) |> last_fit(split) |> collect_metrics(),
  testing_with_validation = lasso |>
    finalize_workflow(best) |>
    last_fit(split, add_validation_set = TRUE) |>
    collect_metrics()
)

# Screen several workflows.
set.seed(1)
folds <- vfold_cv(drop_na(penguins), v = 5)
screened <- workflow_set(
  list(size = body_mass_g ~ flipper_length_mm, both = body_mass_g ~ flipper_length_mm + sex),
  list(lm = linear_reg(), mean = null_model(mode = "regression") |> set_engine("parsnip"))
) |>
  filter(wflow_id != "both_mean") |>
  workflow_map("fit_resamples", resamples = folds, metrics = metric_set(mae, rmse))
answers$sets <- list(
  metrics = collect_metrics(screened),
  ranks = rank_results(screened, rank_metric = "rmse")
)

jsonlite::write_json(
  answers, "tests/reference/get_started.json",
  dataframe = "columns", digits = 12, auto_unbox = TRUE, na = "null"
)
