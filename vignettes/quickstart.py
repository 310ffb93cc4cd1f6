"""Split, fit, cross-validate and compare two models of a penguin's body mass."""

import tidycv as tc

penguins = tc.datasets.penguins()

# Set a quarter of the birds aside. They play no part until the last step.
split = tc.initial_split(penguins, strata="species", seed=1)
train = split.training()

flipper = tc.workflow("body_mass_g ~ flipper_length_mm", tc.linear_reg())
fuller = flipper.update_formula("body_mass_g ~ flipper_length_mm + species + sex")
print(fuller.fit(train), end="\n\n")

# Cross-validate both models on the same folds.
folds = tc.vfold_cv(train, v=10, seed=2)
results = {"flipper": flipper.fit_resamples(folds), "fuller": fuller.fit_resamples(folds)}
print(results["fuller"], end="\n\n")

# Is the difference more than noise? Both are scored on the birds that both could predict.
print(tc.compare(results, "rmse"), end="\n\n")

# Refit the winner to the whole training set, and score it once on the test set.
print(fuller.last_fit(split))
