"""`opbook grade-pr`: grades what a branch changed, with the tests and settings of its base."""
