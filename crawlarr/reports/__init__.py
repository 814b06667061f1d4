"""The output files. They read through `query`, and never see the crawler."""
