"""The rules, in a module for each topic."""
