"""From a run's answers to its versions, what changed, and whether it may be published."""
